/* The commands that change what a pipeline does. */
#include "cli/command.h"
#include "cli/remote.h"
#include "common/text.h"
#include "service/saved_state.h"

#include <glib/gi18n.h>

/* The choice counts from 1, and is 0 when the option is not given. */
static bool read_choice(const char *option, const char *const *words, const char *given, int *choice)
{
    *choice = 1 + text_choice(words, given, -1);
    if (!given || *choice)
        return true;
    g_autofree char *list = g_strjoinv(", ", (char **)words);
    usage_error(_("%s cannot be \"%s\". It takes one of: %s."), option, given, list);
    return false;
}

static int report_outcome(const Invocation *call, const CommandResult *result, const char *outcome)
{
    /* An entity that took the command and then failed is in both lists. */
    g_autoptr(GHashTable) failed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < result->refused->len; i++) {
        const Finding *refusal = result->refused->pdata[i];
        if (refusal->entity)
            g_hash_table_add(failed, refusal->entity);
        print_finding(stderr, call->config, refusal);
    }
    for (guint i = 0; i < result->entities->len; i++)
        if (!g_hash_table_contains(failed, result->entities->pdata[i]))
            print_line(stdout, "%s: %s", (char *)result->entities->pdata[i], outcome);
    return result->refused->len > 0 ? EXIT_ATTENTION : EXIT_WELL;
}

static int send_or_store(Invocation *call, const Command *command, const char *done, const char *recorded)
{
    if (call->options.all == (call->arguments[0] != NULL))
        return usage_error(_("%s takes either the names of entities or --all."), call->name);

    g_autoptr(Finding) why = NULL, difference = NULL;
    g_autoptr(CommandResult) result = pipeline_command(call->config, command, call->cancel, &why);
    bool stored = forgive_absence(&why, call->cancel);
    if (stored)
        result = passwords_resolve_for_state(call->config, call->cancel, &why)
                     ? store_command(call->config, command, call->cancel, &difference, &why)
                     : NULL;
    else if (result || finding_is(why, FINDING_UNKNOWN_ENTITY))
        difference = pipeline_difference(call->config, call->cancel, deadline_after(ANSWER_SECONDS));
    /* An entity that only the edited file has is not paused. */
    if (difference)
        print_finding(stderr, call->config, difference);
    return result ? report_outcome(call, result, stored ? recorded : done)
                  : report_failure(call->config, why);
}

int run_start(Invocation *call)
{
    static const char *const presets[] = { "standard", "faster", NULL };
    int from, existing, preset;
    if (!read_choice("--from", from_names + 1, call->options.from, &from) ||
        !read_choice("--existing", existing_names + 1, call->options.existing, &existing) ||
        !read_choice("--speed", presets, call->options.speed, &preset))
        return EXIT_USAGE;
    Command command = { COMMAND_START, call->arguments, .from = from, .existing = existing,
                        .speed = preset ? &(Speed){ .preset = preset - 1 } : NULL };
    return send_or_store(call, &command, _("Started."),
                         _("Starts as soon as the pipeline runs, on any host."));
}

int run_pause(Invocation *call)
{
    Command command = { COMMAND_PAUSE, .entities = call->arguments };
    return send_or_store(call, &command, _("On Hold."),
                         _("Goes on Hold as soon as the pipeline runs, on any host."));
}

int run_recheck(Invocation *call)
{
    g_autoptr(Finding) why = NULL;
    Command command = { COMMAND_RECHECK, .entities = call->arguments };
    g_autoptr(CommandResult) result = pipeline_command(call->config, &command, call->cancel, &why);
    return result ? report_outcome(call, result, _("No error.")) : report_failure(call->config, why);
}

static int send_plain(Invocation *call, CommandKind kind, const char *done)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(CommandResult) result =
        pipeline_command(call->config, &(Command){ .kind = kind }, call->cancel, &why);
    if (!result)
        return report_failure(call->config, why);
    print_line(stdout, "%s", done);
    return EXIT_WELL;
}

int run_suspend(Invocation *call)
{
    return send_plain(call, COMMAND_SUSPEND,
                      _("The pipeline stays disconnected from the source until it is resumed or restarted."));
}

int run_resume(Invocation *call)
{
    return send_plain(call, COMMAND_RESUME, _("The pipeline has resumed."));
}

int run_reload(Invocation *call)
{
    return send_plain(call, COMMAND_RELOAD, _("The pipeline has reloaded the file and its passwords."));
}

int run_stop(Invocation *call)
{
    g_autoptr(Client) client = client_connect(call->config);
    g_autoptr(Finding) why = client ? NULL : not_running_here(call->config);
    if (!client)
        return report_failure(call->config, why);

    /* The socket closes once the engine has ended and given up the lease. */
    int64_t deadline = deadline_after(60);
    g_autoptr(json_t) accepted =
        remote_ask(client, &(Command){ .kind = COMMAND_STOP }, call->cancel, deadline, &why);
    for (json_t *message; accepted && (message = remote_next(client, call->cancel, deadline, &why));)
        json_decref(message);
    if (!finding_is(why, FINDING_PIPELINE_STOPPED))
        return report_failure(call->config, why);
    print_line(stdout, _("The pipeline has stopped."));
    return EXIT_WELL;
}
