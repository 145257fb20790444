#include "ui/dashboard/commands.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/actions.h"
#include "ui/dashboard/arguments.h"
#include "ui/dashboard/panes.h"
#include "ui/dashboard/speed.h"
#include "ui/dashboard/start_dialog.h"
#include "ui/dashboard/wording.h"
#include "ui/launcher/editing.h"
#include "ui/launcher/hosting.h"
#include "ui/launcher/leaving.h"
#include "ui/views/activity.h"
#include "ui/views/diagnosis.h"
#include "ui/views/health.h"
#include "ui/views/row.h"
#include "ui/views/verify.h"
#include "ui/widgets/app.h"
#include "ui/widgets/bindings.h"
#include "ui/widgets/command_line.h"

#include <glib/gi18n.h>
#include <string.h>

static const char *const preset_words[] = { "standard", "faster", NULL };

static const CommandOption start_options[] = { { "from", .choices = from_names + 1 },
                                               { "existing", .choices = existing_names + 1 },
                                               { "speed", .choices = preset_words },
                                               { 0 } };
static const CommandOption repair_options[] = { { .name = "yes" }, { .name = "dry-run" }, { 0 } };

static List *entity_list(void *self)
{
    return ((Panes *)self)->entities->list;
}

static GPtrArray *chosen(void *self, char **words)
{
    return arguments_read(entity_list(self), words, NULL);
}

/* NULL once it has said what is wrong. */
static Command *read_command(void *self, CommandKind kind, char **words, CommandOption *options)
{
    g_autoptr(GPtrArray) entities = arguments_read(entity_list(self), words, options);
    return entities ? command_for(kind, entities) : NULL;
}

static bool all_resume(const GPtrArray *entities)
{
    for (guint i = 0; i < entities->len; i++)
        if (!((const EntityStatus *)entities->pdata[i])->can_resume)
            return false;
    return true;
}

static void on_start(void *self, char **words)
{
    CommandOption options[G_N_ELEMENTS(start_options)];
    memcpy(options, start_options, sizeof options);
    g_autoptr(GPtrArray) entities = arguments_read(entity_list(self), words, options);
    if (!entities)
        return;
    g_autoptr(Command) command = command_for(COMMAND_START, entities);
    StartFrom from = command->from = options[0].value;
    Existing existing = command->existing = options[1].value;
    if (options[2].value)
        command->speed = struct_copy(&speed_codec, &(Speed){ .preset = options[2].value - 1 });
    bool decided = from || existing || command->speed || all_resume(entities);
    if (!words[0] || !decided || existing == EXISTING_EMPTY)
        start_dialog_open(self, entities, from || !existing ? from : FROM_COPY, existing);
    else
        action_send(self, command);
}

static void on_hold(void *self, char **words)
{
    g_autoptr(Command) command = read_command(self, COMMAND_PAUSE, words, NULL);
    if (command)
        action_send(self, command);
}

static void on_speed(void *self, char **words)
{
    g_auto(GStrv) names = g_strdupv(words);
    guint count = g_strv_length(names);
    int preset = count ? text_choice(preset_words, names[count - 1], -1) : -1;
    if (preset >= 0)
        g_clear_pointer(&names[count - 1], g_free);
    g_autoptr(GPtrArray) entities = chosen(self, names);
    if (entities && preset >= 0) {
        g_autoptr(Command) command = command_for(COMMAND_SPEED, entities);
        command->speed = struct_copy(&speed_codec, &(Speed){ .preset = preset });
        action_send(self, command);
    } else if (entities) {
        speed_dialog_open(self, entities);
    }
}

static void on_recheck(void *self, char **words)
{
    g_autoptr(Command) command =
        words[0] ? read_command(self, COMMAND_RECHECK, words, NULL) : command_new(COMMAND_RECHECK, NULL);
    if (command)
        action_send(self, command);
}

static void on_verify(void *self, char **words)
{
    g_autoptr(Command) command = read_command(self, COMMAND_VERIFY, words, NULL);
    if (command)
        verify_view_open(command);
}

static void on_repair(void *self, char **words)
{
    CommandOption options[G_N_ELEMENTS(repair_options)];
    memcpy(options, repair_options, sizeof options);
    g_autoptr(Command) command = read_command(self, COMMAND_REPAIR, words, options);
    if (!command)
        return;
    command->yes = options[0].value && !options[1].value;
    command->dry_run = !command->yes;
    verify_view_open(command);
}

static void on_changes(void *self, char **words)
{
    g_autoptr(Command) command = read_command(self, COMMAND_CHANGES, words, NULL);
    if (command)
        changes_view_open(command);
}

static void on_row(void *self, char **words)
{
    const EntityStatus *entity = list_current(entity_list(self));
    if (!words[0] && entity) {
        g_autofree char *word = text_shell_word(entity->name);
        g_autofree char *line = g_strdup_printf("row %s ", word);
        command_line_open(line);
        return;
    }
    g_autoptr(Command) command = arguments_read_key(COMMAND_ROW, words);
    if (command)
        row_view_open(command);
}

static void on_resync(void *self, char **words)
{
    g_autoptr(Command) command = arguments_read_key(COMMAND_RESYNC, words);
    if (command)
        action_send(self, command);
}

static void on_problems(void *self)
{
    const EntityStatus *entity = list_current(entity_list(self));
    diagnosis_open(entity && entity_attention(entity) == ROLE_ERROR ? entity->name : NULL);
}

static void on_open(void *self)
{
    Panes *panes = self;
    const EntityStatus *entity = list_current(entity_list(self));
    if (panes->on_events)
        event_pane_open(panes->events);
    else if (entity && (entity->finding || entity->warnings->len))
        diagnosis_open(entity->name);
    else if (entity)
        on_changes(self, (char *[]){ entity->name, NULL });
}

static void on_check(void *self G_GNUC_UNUSED)
{
    diagnosis_open_answer(COMMAND_CHECK, NULL);
}

static void on_health(void *self G_GNUC_UNUSED)
{
    health_view_open();
}

static void on_activity(void *self G_GNUC_UNUSED)
{
    activity_view_open();
}

static void on_pane(void *self)
{
    ((Panes *)self)->on_events ^= true;
}

static void on_filter(void *self, char **words)
{
    g_autofree char *filter = g_strjoinv(" ", words);
    list_set_filter(panes_focused(self), filter);
}

static void on_sort(void *self, char **words)
{
    EntityPane *pane = ((Panes *)self)->entities;
    int next = sort_words[pane->order + 1] ? pane->order + 1 : 0;
    int order = words[0] ? text_choice(sort_words, words[0], -1) : next;
    g_autofree char *choices = g_strjoinv(", ", (char **)sort_words);
    if (order < 0)
        app_say(ROLE_WARNING, _("%s takes one of: %s."), "sort", choices);
    else
        entity_pane_sort(pane, order);
}

static void set_refresh(double seconds)
{
    link_set_interval((int)(CLAMP(seconds, 0.25, 600) * 1000));
    app_say(ROLE_PLAIN, _("The screen refreshes every %g s."), link_interval() / 1000.0);
}

static void on_refresh(void *self G_GNUC_UNUSED, char **words)
{
    char *end = NULL;
    double seconds = words[0] ? g_ascii_strtod(words[0], &end) : link_interval() / 1000.0;
    if (seconds > 0 && (!end || !*end))
        set_refresh(seconds);
    else
        app_say(ROLE_WARNING, _("Give the number of seconds, such as 5."));
}

static void on_slower(void *self G_GNUC_UNUSED)
{
    set_refresh(link_interval() / 500.0);
}

static void on_quicker(void *self G_GNUC_UNUSED)
{
    set_refresh(link_interval() / 2000.0);
}

static void on_entities(void *self)
{
    editing_open(self, WIZARD_ENTITIES, NULL);
}

static void on_mapping(void *self, char **words)
{
    g_autoptr(GPtrArray) entities = chosen(self, words);
    if (entities)
        editing_open(self, WIZARD_MAPPINGS, entities->len == 1 ? entity_name(entities->pdata[0]) : NULL);
}

static void on_connections(void *self)
{
    editing_open(self, WIZARD_CONNECTIONS, NULL);
}

static void on_retention(void *self)
{
    editing_open(self, WIZARD_RETENTION, NULL);
}

/* A fix may say "setup --apply"; the wizard asks before it applies anything, whatever the options. */
static void on_setup(void *self, char **words G_GNUC_UNUSED)
{
    editing_open(self, WIZARD_SETUP, NULL);
}

static void on_run(void *self G_GNUC_UNUSED)
{
    hosting_restart();
}

static void on_stop(void *self G_GNUC_UNUSED)
{
    link_stop();
}

static bool running(void *self G_GNUC_UNUSED)
{
    return link_running();
}

static bool stopped(void *self G_GNUC_UNUSED)
{
    return !link_running();
}

static bool filtering(void *self)
{
    return list_typing(entity_list(self)) || list_typing(((Panes *)self)->events->list);
}

#define ENTITIES N_("[ENTITY...]")

const Binding dashboard_bindings[] = {
    { K_ENTER, NULL, N_("Keep filter"), N_("Keep the filter"), .offered = filtering },
    { K_ESCAPE, NULL, N_("Drop filter"), N_("Drop the filter"), .offered = filtering },
    { 'S', "run", N_("Run"), N_("Run the pipeline in this process"), on_run, .offered = stopped,
      .acts = true },
    { 'u', "resume", N_("Resume"), N_("Connect again and go on"), action_resume, .offered = can_resume,
      .acts = true },
    { 's', "start", N_("Start"), N_("Start the marked entities, or the one under the cursor"),
      .run_with = on_start, .usage = N_("[ENTITY...] [from copy|stopped|now] [existing merge|mirror|empty]"),
      .offered = running, .acts = true },
    { 'h', "hold", N_("Hold"), N_("Pause them; their changes wait on the source"), .run_with = on_hold,
      .usage = ENTITIES, .offered = running, .acts = true },
    { K_NONE, "pause", NULL, N_("The same as hold"), .run_with = on_hold, .usage = ENTITIES,
      .offered = running, .acts = true },
    { '!', "problems", N_("Problems"), N_("Show what is wrong, and how to fix it"), .run = on_problems },
    { '/', "filter", N_("Filter"), N_("Show only the entities or events that match"), .run_with = on_filter,
      .usage = N_("[WORD...]") },
    { 'H', "health", N_("Health"), N_("Show the source's cleanup, and ctsync's load on it"),
      .run = on_health },
    { K_TAB, "pane", N_("Pane"), N_("Move between the entities and the events"), .run = on_pane },
    { 'V', "verify", N_("Verify"), N_("Compare every value on both sides"), .run_with = on_verify,
      .usage = ENTITIES },
    { 'v', "sql", N_("SQL"), N_("Show the SQL being sent, and where the time goes"), on_activity,
      .offered = running },
    { 'o', "sort", N_("Sort"), N_("Sort the entities by the next column"), .run_with = on_sort,
      .usage = N_("[state|lag|pending|expires|rate|name]") },
    { ' ', "mark", N_("Mark"), .help = N_("Mark the entity; Esc drops all marks") },
    { '*', "mark-all", NULL, .help = N_("Mark all that the filter shows") },
    { K_ENTER, "open", NULL, N_("Open the entity's problem or changes, or the event"), .run = on_open },
    { 'P', "suspend", N_("Pause all"), N_("Pause everything and disconnect from the source"), action_suspend,
      .offered = can_suspend, .acts = true },
    { 'R', "repair", NULL, N_("Show the differences, and offer to write them"), .run_with = on_repair,
      .usage = N_("[ENTITY...] [--yes]"), .offered = running, .acts = true },
    { 'c', "changes", NULL, N_("List the entity's pending changes"), .run_with = on_changes,
      .usage = N_("[ENTITY]") },
    { 'i', "row", NULL, N_("Show one row in the source, the change table and the target"), .run_with = on_row,
      .usage = N_("ENTITY KEY...") },
    { K_NONE, "resync", NULL, N_("Send one row again"), .run_with = on_resync, .usage = N_("ENTITY KEY..."),
      .offered = running, .acts = true },
    { 'C', "check", NULL, N_("Check both servers and every entity"), .run = on_check },
    { 'r', "recheck", NULL, N_("Look again at what has stopped"), .run_with = on_recheck, .usage = ENTITIES,
      .offered = running, .acts = true },
    { 'f', "speed", NULL, N_("Change the speed while it runs"), .run_with = on_speed,
      .usage = N_("[ENTITY...] [standard|faster]"), .offered = running, .acts = true },
    { K_NONE, "wait", NULL, N_("Wait until all that is committed has been applied"), action_wait,
      .offered = running },
    { 'a', "entities", NULL, N_("Add and remove entities"), on_entities, .acts = true },
    { 'm', "mapping", NULL, N_("Edit the entity's fields"), .run_with = on_mapping, .usage = N_("[ENTITY]"),
      .acts = true },
    { 'e', "connections", NULL, N_("Edit the connections"), on_connections, .acts = true },
    { 't', "retention", NULL, N_("Change how long the source keeps changes"), on_retention, .acts = true },
    { K_NONE, "setup", NULL, N_("Go through every step of the setup again"), .run_with = on_setup,
      .acts = true },
    { K_NONE, "reload", NULL, N_("Load the edited file, or a new password"), action_reload,
      .offered = running, .acts = true },
    { K_NONE, "refresh", NULL, N_("Set how often the screen refreshes"), .run_with = on_refresh,
      .usage = N_("SECONDS") },
    { '-', NULL, NULL, N_("Refresh half as often"), .run = on_slower },
    { '+', NULL, NULL, N_("Refresh twice as often"), .run = on_quicker },
    { K_NONE, "stop", NULL, N_("Stop the pipeline, and stay here"), on_stop, .offered = running,
      .acts = true },
    { 'q', "quit", N_("Quit"), N_("Quit; it asks whether to keep running"), .run_with = leaving_quit,
      .usage = N_("[keep|stop]") },
    { 0 },
};

static void complete_from(const char *const *choices, GPtrArray *completions)
{
    while (*choices)
        completion_add(completions, *choices++, NULL);
}

void dashboard_complete(void *self G_GNUC_UNUSED, char **words, GPtrArray *completions)
{
    static const char *const of_one[] = { "row", "resync", "changes", "mapping", NULL };
    static const char *const of_many[] = { "hold", "pause", "verify", "recheck", "speed", NULL };
    const char *command = words[0];
    if (g_str_equal(command, "start"))
        arguments_complete(words, start_options, completions);
    else if (g_str_equal(command, "repair"))
        arguments_complete(words, repair_options, completions);
    else if (g_strv_contains(of_many, command))
        arguments_complete(words, NULL, completions);
    else if (g_strv_contains(of_one, command) && !words[1])
        arguments_complete_entities(completions);
    else if (g_str_equal(command, "sort") && !words[1])
        complete_from(sort_words, completions);
    else if (g_str_equal(command, "quit") && !words[1])
        complete_from(quit_words, completions);
    if (g_str_equal(command, "speed"))
        complete_from(preset_words, completions);
}
