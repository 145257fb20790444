#include "ui/widgets/bindings.h"

#include "ui/widgets/app.h"
#include "ui/widgets/pager.h"

#include <glib/gi18n.h>

enum { BAR_GAP = 2 };

typedef struct {
    const Screen *screen;
    const Binding *binding;
} Offer;

/* What the screen at that depth offers just now, and if asked what the screens that it inherits from do. */
static GPtrArray *offers_from(guint depth, bool inherited)
{
    GPtrArray *offers = g_ptr_array_new_with_free_func(g_free);
    for (const Screen *screen = app_screen(depth); screen; screen = app_screen(++depth)) {
        for (const Binding *binding = screen->class->bindings; binding && binding->help; binding++)
            if (!binding->offered || binding->offered(screen->self))
                g_ptr_array_add(offers, g_memdup2(&(Offer){ screen, binding }, sizeof(Offer)));
        if (!inherited || !screen->class->inherits_commands)
            break;
    }
    return offers;
}

static Offer find(guint depth, const char *command)
{
    g_autoptr(GPtrArray) offers = offers_from(depth, true);
    FOR_EACH(const Offer *, offer, offers)
        if (command && offer->binding->command && g_ascii_strcasecmp(offer->binding->command, command) == 0)
            return *offer;
    return (Offer){ 0 };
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
    else if (words[0] && !binding->usage)
        app_say(ROLE_WARNING, _("The command %s takes no arguments."), binding->command);
    else if (binding->run_on)
        binding->run_on(offer.screen->self, binding->value, words);
    else if (binding->run)
        binding->run(offer.screen->self);
    else if (offer.screen->class->key)
        offer.screen->class->key(offer.screen->self, binding->key);
}

bool bindings_press(int key)
{
    g_autoptr(GPtrArray) offers = offers_from(0, false);
    FOR_EACH(const Offer *, offer, offers) {
        const Binding *binding = offer->binding;
        if (binding->key == key && (binding->run || binding->run_with || binding->run_on)) {
            perform(*offer, (char *[]){ NULL });
            return true;
        }
    }
    return false;
}

void bindings_quit(void)
{
    Offer offer = { 0 };
    for (guint depth = 0; app_screen(depth) && !offer.binding; depth++)
        offer = find(depth, "quit");
    if (offer.binding)
        perform(offer, (char *[]){ NULL });
    else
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

static void completion_free(void *completion)
{
    g_free(((Completion *)completion)->word);
    g_free(completion);
}

void completion_add(GPtrArray *completions, const char *word, const char *note)
{
    g_ptr_array_add(completions, g_memdup2(&(Completion){ g_strdup(word), note }, sizeof(Completion)));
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
    g_autoptr(GPtrArray) offers = offers_from(depth, true);
    FOR_EACH(const Offer *, offer, offers)
        if (find(depth, offer->binding->command).binding == offer->binding)
            completion_add(completions, offer->binding->command, _(offer->binding->help));
    completion_add(completions, "help", _("List the keys and commands"));
    return completions;
}

static const char *key_label(int key)
{
    static const struct {
        int key;
        const char *name;
    } names[] = {
        { K_TAB, NC_("key", "Tab") },      { K_ENTER, NC_("key", "Enter") },
        { K_ESCAPE, NC_("key", "Esc") },   { ' ', NC_("key", "Space") },
        { K_UP, NC_("key", "Up") },        { K_DOWN, NC_("key", "Down") },
        { K_LEFT, NC_("key", "Left") },    { K_RIGHT, NC_("key", "Right") },
        { K_PAGE_UP, NC_("key", "PgUp") }, { K_PAGE_DOWN, NC_("key", "PgDn") },
        { K_DELETE, NC_("key", "Del") },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i].key == key)
            return g_dpgettext2(NULL, "key", names[i].name);
    if (key == K_NONE)
        return "";
    return key < ' ' ? scratch_printf("^%c", key + '@') : scratch_printf("%c", key);
}

static int item_cells(int key, const char *label)
{
    return cells_of(key_label(key)) + 1 + cells_of(label);
}

static void draw_item(Rect line, int key, const char *label)
{
    draw_next(&line, ROLE_ACCENT, key_label(key));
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

void bindings_draw_bar(Rect line)
{
    const Screen *screen = app_screen(0);
    bool typing = screen->class->typing && screen->class->typing(screen->self);
    if (!typing) {
        const char *help = C_("key bar", "Help"), *command = C_("key bar", "Cmd");
        draw_item(cut_right(&line, item_cells('?', help)), '?', help);
        draw_item(cut_right(&line, item_cells(':', command) + BAR_GAP), ':', command);
    }
    g_autoptr(GPtrArray) offers = offers_from(0, false);
    int room = line.width;
    FOR_EACH(const Offer *, offer, offers)
        if (on_bar(offer->binding, typing) && leaves(offer->binding))
            room -= item_cells(offer->binding->key, _(offer->binding->label)) + BAR_GAP;
    FOR_EACH(const Offer *, offer, offers) {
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
    g_autofree char *label = g_strconcat(scratch(cells_fit(key_label(with_key ? binding->key : K_NONE), 7)),
                                         binding->command ? ":" : NULL, binding->command, NULL);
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
    g_autoptr(GPtrArray) offers = offers_from(0, false), inherited = offers_from(1, true);
    FOR_EACH(const Offer *, offer, offers)
        describe(doc, offer->binding, true);
    doc_blank(doc);
    for (size_t i = 0; i < G_N_ELEMENTS(everywhere); i++)
        describe(doc, &everywhere[i], true);
    if (app_screen(0)->class->inherits_commands) {
        doc_blank(doc);
        FOR_EACH(const Offer *, offer, inherited)
            if (find(0, offer->binding->command).binding == offer->binding)
                describe(doc, offer->binding, false);
    }
    pager_open(_("Keys and commands"), doc);
}
