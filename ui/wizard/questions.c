#include "ui/wizard/questions.h"

#include <glib/gi18n.h>

static void questions_draw(void *self, Rect area)
{
    Questions *page = self;
    wizard_draw_title(page->wizard, &area, page->subject, NULL);
    int wanted = doc_height(page->trouble, area.width - 2);
    Rect trouble = cut_bottom(&area, wanted ? MIN(wanted + 1, area.height / 2) : 0);
    draw_rule(cut_top(&trouble, 1), NULL, NULL);
    doc_draw(page->trouble, inset(trouble, 1));
    wizard_draw_steps(page->wizard, &area);
    form_draw(page->form, area, true);
}

static bool questions_key(void *self, int key)
{
    Questions *page = self;
    return key == K_PAGE_DOWN || key == K_PAGE_UP ? doc_key(page->trouble, key) : form_key(page->form, key);
}

static bool questions_typing(void *self)
{
    return form_typing(((Questions *)self)->form);
}

static void questions_free(void *self)
{
    Questions *page = self;
    form_free(page->form);
    doc_free(page->trouble);
    g_free(page);
}

/* An answer for the earlier values must not turn the page under the operator's hands. */
static void on_change(void *self)
{
    jobs_cancel(self);
    ((Questions *)self)->update(self);
}

static void on_back(void *self)
{
    Questions *page = self;
    if (page->keep)
        page->keep(self);
    doc_clear(page->trouble);
    wizard_back(page->wizard);
}

static bool overflows(void *self)
{
    Questions *page = self;
    return doc_overflows(page->trouble);
}

static void on_submit(void *self)
{
    Questions *page = self;
    doc_clear(page->trouble);
    page->submit(self);
}

void *questions_open(size_t size, Questions model)
{
    static const Binding bindings[] = {
        { K_ENTER, "continue", N_("Continue"), N_("Accept the form"), .run = on_submit },
        { K_TAB, NULL, N_("Next field"), .help = N_("Go to the next field") },
        { K_RIGHT, NULL, N_("Choose"), .help = N_("Choose the next option") },
        { K_PAGE_DOWN, NULL, N_("More"), N_("Scroll the explanation"), .offered = overflows },
        { K_ESCAPE, "back", N_("Back"), N_("Go back a page"), .run = on_back },
        { 0 },
    };
    static const ScreenClass class = { .draw = questions_draw,
                                       .bindings = bindings,
                                       .key = questions_key,
                                       .typing = questions_typing,
                                       .free = questions_free,
                                       .inherits_commands = true };
    Questions *page = g_malloc0(size);
    *page = model;
    page->form = form_new(page);
    page->trouble = doc_new();
    form_on_change(page->form, on_change);
    form_on_submit(page->form, on_submit);
    app_push(&class, page);
    return page;
}

bool questions_refuse(Questions *page, FormField *field, const char *sentence)
{
    doc_clear(page->trouble);
    doc_text(page->trouble, ROLE_ERROR, sentence);
    if (field)
        form_focus(page->form, field);
    return false;
}

char *field_trimmed(const FormField *field)
{
    g_autofree char *text = g_strstrip(g_strdup(field_text(field)));
    return *text ? g_steal_pointer(&text) : NULL;
}
