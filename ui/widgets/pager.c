#include "ui/widgets/pager.h"

#include "ui/widgets/app.h"
#include "ui/widgets/dialog.h"

#include <glib/gi18n.h>

typedef struct {
    char *text; /* the title, or the SQL */
    Doc *doc;
} Pager;

static void pager_free(void *self)
{
    Pager *pager = self;
    g_free(pager->text);
    doc_free(pager->doc);
    g_free(pager);
}

static bool pager_key(void *self, int key)
{
    return doc_key(((Pager *)self)->doc, key == ' ' ? K_PAGE_DOWN : key);
}

static void pager_draw(void *self, Rect area)
{
    Pager *pager = self;
    cut_top(&area, 1); /* the row that names the servers stays */
    draw_fill(area, ROLE_PLAIN);
    draw_rule(cut_top(&area, 1), pager->text, NULL);
    draw_rule(cut_bottom(&area, 1), NULL, NULL);
    doc_draw(pager->doc, inset(area, 1));
}

void pager_open(const char *title, Doc *doc)
{
    static const Binding bindings[] = {
        { K_ESCAPE, "back", N_("Back"), N_("Go back"), .run = app_close },
        { 'q', NULL, NULL, N_("Go back"), .run = app_close },
        { '?', NULL, NULL, N_("Go back"), .run = app_close },
        { 0 },
    };
    static const ScreenClass class = { .draw = pager_draw,
                                       .bindings = bindings,
                                       .key = pager_key,
                                       .free = pager_free,
                                       .overlay = true,
                                       .inherits_commands = true };
    app_push(&class, g_memdup2(&(Pager){ g_strdup(title), doc }, sizeof(Pager)));
}

static void sql_draw(void *self, Rect area)
{
    Pager *pager = self;
    draw_text(cut_bottom(&area, 1), ROLE_DIM, _("-- Esc goes back, the arrows scroll, w saves to a file"));
    doc_draw(pager->doc, area);
}

static void sql_save(void *self)
{
    save_script_open("ctsync.sql", ((Pager *)self)->text);
}

void sql_view_open(const char *sql)
{
    static const Binding bindings[] = {
        { K_ESCAPE, NULL, NULL, N_("Go back"), .run = app_close },
        { 'q', NULL, NULL, N_("Go back"), .run = app_close },
        { 'v', NULL, NULL, N_("Go back"), .run = app_close },
        { 'w', NULL, NULL, N_("Save the SQL to a file"), .run = sql_save },
        { 0 },
    };
    static const ScreenClass class = {
        .draw = sql_draw, .bindings = bindings, .key = pager_key, .free = pager_free, .bare = true
    };
    Doc *doc = doc_new();
    doc_text(doc, ROLE_PLAIN, sql);
    app_push(&class, g_memdup2(&(Pager){ g_strdup(sql), doc }, sizeof(Pager)));
}
