#include "ui/widgets/bindings.h"

#include "ui/widgets/app.h"
#include "ui/widgets/pager.h"

#include <glib/gi18n.h>

enum { BAR_GAP = 2 };

typedef struct {
    const Screen *screen;
    const Binding *binding;
} Offer;

static void add_offers(GArray *offers, const Screen *screen, bool commands_only)
{
    for (const Binding *binding = screen->class->bindings; binding && binding->help; binding++) {
        Offer offer = { screen, binding };
        if ((binding->command || !commands_only) && (!binding->offered || binding->offered(screen->self)))
            g_array_append_val(offers, offer);
    }
}

static GArray *offers_of(const Screen *screen)
{
    GArray *offers = g_array_new(TRUE, FALSE, sizeof(Offer));
    add_offers(offers, screen, false);
    return offers;
}

static GArray *commands_from(guint depth)
{
    GArray *offers = g_array_new(TRUE, FALSE, sizeof(Offer));
    for (const Screen *screen = app_screen(depth); screen; screen = app_screen(++depth)) {
        add_offers(offers, screen, true);
        if (!screen->class->inherits_commands)
            break;
    }
    return offers;
}

static const Offer *first(const GArray *offers)
{
    return &g_array_index(offers, Offer, 0);
}

static Offer find(guint depth, const char *command)
{
    g_autoptr(GArray) offers = commands_from(depth);
    const Offer *offer = first(offers);
    while (offer->binding && g_ascii_strcasecmp(offer->binding->command, command) != 0)
        offer++;
    return *offer;
}

const Binding *bindings_find(guint depth, const char *command)
{
    return find(depth, command).binding;
}

static void perform(Offer offer, char **words)
{
    const Binding *binding = offer.binding;
    if (binding->acts && app_read_only())
        app_say(ROLE_WARNING, _("This screen is read-only."));
    else if (binding->run_with)
        binding->run_with(offer.screen->self, words);
    else if (words[0])
        app_say(ROLE_WARNING, _("The command %s takes no arguments."), binding->command);
    else if (binding->run)
        binding->run(offer.screen->self);
    else if (offer.screen->class->key)
        offer.screen->class->key(offer.screen->self, binding->key);
}

bool bindings_press(const Screen *screen, int key)
{
    g_autoptr(GArray) offers = offers_of(screen);
    for (const Offer *offer = first(offers); offer->binding; offer++) {
        if (offer->binding->key == key && (offer->binding->run || offer->binding->run_with)) {
            perform(*offer, (char *[]){ NULL });
            return true;
        }
    }
    return false;
}

void bindings_quit(void)
{
    for (guint depth = 0; app_screen(depth); depth++) {
        Offer offer = find(depth, "quit");
        if (offer.binding) {
            perform(offer, (char *[]){ NULL });
            return;
        }
    }
    app_quit();
}

void bindings_run(const char *line)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, &error)) {
        if (error->code != G_SHELL_ERROR_EMPTY_STRING)
            app_say(ROLE_WARNING, _("A quotation mark is not closed."));
        return;
    }
    Offer offer = find(0, words[0]);
    if (offer.binding)
        perform(offer, words + 1);
    else if (g_str_equal(words[0], "help"))
        bindings_show_help();
    else if (g_str_equal(words[0], "quit") || g_str_equal(words[0], "q"))
        bindings_quit();
    else
        app_say(ROLE_WARNING, _("There is no command %s here. Press ? for a list."), words[0]);
}

static void completion_free(void *data)
{
    Completion *completion = data;
    g_free(completion->word);
    g_free(completion->note);
    g_free(completion);
}

void completion_add(GPtrArray *completions, const char *word, const char *note)
{
    Completion completion = { g_strdup(word), g_strdup(note) };
    g_ptr_array_add(completions, g_memdup2(&completion, sizeof completion));
}

GPtrArray *bindings_complete(guint depth, char **words)
{
    GPtrArray *completions = g_ptr_array_new_with_free_func(completion_free);
    if (words[0]) {
        Offer offer = find(depth, words[0]);
        if (offer.binding && offer.screen->class->complete)
            offer.screen->class->complete(offer.screen->self, words, completions);
        return completions;
    }
    g_autoptr(GArray) offers = commands_from(depth);
    for (const Offer *offer = first(offers); offer->binding; offer++)
        if (find(depth, offer->binding->command).binding == offer->binding)
            completion_add(completions, offer->binding->command, _(offer->binding->help));
    completion_add(completions, "help", _("List the keys and commands"));
    return completions;
}

static int item_cells(int key, const char *label)
{
    g_autofree char *name = key_label(key);
    return cells_of(name) + 1 + cells_of(label);
}

static void draw_item(Rect line, int key, const char *label)
{
    g_autofree char *name = key_label(key);
    draw_next(&line, ROLE_ACCENT, name);
    cut_left(&line, 1);
    draw_next(&line, ROLE_PLAIN, label);
}

static bool on_bar(const Binding *binding, bool typing)
{
    return binding->label && !(typing && key_is_text(binding->key)) && !(binding->acts && app_read_only());
}

static bool leaves(const Binding *binding)
{
    return binding->key == K_ESCAPE || binding->key == 'q';
}

void bindings_draw_bar(const Screen *screen, Rect line)
{
    bool typing = screen->class->typing && screen->class->typing(screen->self);
    if (!typing) {
        const char *help = C_("key bar", "Help"), *command = C_("key bar", "Cmd");
        draw_item(cut_right(&line, item_cells('?', help)), '?', help);
        draw_item(cut_right(&line, item_cells(':', command) + BAR_GAP), ':', command);
    }
    g_autoptr(GArray) offers = offers_of(screen);
    int room = line.width;
    for (const Offer *offer = first(offers); offer->binding; offer++)
        if (on_bar(offer->binding, typing) && leaves(offer->binding))
            room -= item_cells(offer->binding->key, _(offer->binding->label)) + BAR_GAP;
    for (const Offer *offer = first(offers); offer->binding; offer++) {
        const Binding *binding = offer->binding;
        if (!on_bar(binding, typing))
            continue;
        int cells = item_cells(binding->key, _(binding->label)) + BAR_GAP;
        if (leaves(binding) || (room -= cells) >= 0)
            draw_item(cut_left(&line, cells), binding->key, _(binding->label));
    }
}

static void describe(Doc *doc, const Binding *binding, bool with_key)
{
    g_autofree char *key = key_label(with_key ? binding->key : K_NONE);
    g_autofree char *column = cells_fit(key, 7);
    g_autofree char *label = g_strconcat(column, binding->command ? ":" : NULL, binding->command, NULL);
    Role role = binding->acts && app_read_only() ? ROLE_DIM : ROLE_PLAIN;
    doc_item(doc, ROLE_ACCENT, label, role, _(binding->help));
}

void bindings_show_help(void)
{
    static const Binding everywhere[] = {
        { ':', NULL, NULL, .help = N_("Type a command; it shows its arguments as you go") },
        { 'j', NULL, NULL, .help = N_("Move down; k, the arrows, PgUp, PgDn, g and G move too") },
        { K_CONTROL('L'), NULL, NULL, .help = N_("Draw the screen again") },
        { K_CONTROL('Z'), NULL, NULL, .help = N_("Go to the shell; replication carries on") },
        { K_CONTROL('C'), NULL, NULL, .help = N_("Quit") },
    };
    Doc *doc = doc_new();
    g_autoptr(GArray) offers = offers_of(app_screen(0));
    for (const Offer *offer = first(offers); offer->binding; offer++)
        describe(doc, offer->binding, true);
    doc_blank(doc);
    for (size_t i = 0; i < G_N_ELEMENTS(everywhere); i++)
        describe(doc, &everywhere[i], true);
    if (app_screen(0)->class->inherits_commands) {
        doc_blank(doc);
        g_autoptr(GArray) inherited = commands_from(1);
        for (const Offer *offer = first(inherited); offer->binding; offer++)
            if (find(0, offer->binding->command).binding == offer->binding)
                describe(doc, offer->binding, false);
    }
    pager_open(_("Keys and commands"), doc);
}
