/* The commands that steer a pipeline. */
#include "cli/command.h"
#include "cli/remote.h"
#include "common/text.h"
#include "engine/pipeline.h"
#include "service/remote_writer.h"

#include <glib/gi18n.h>

static const char *const origins[] = { "copy", "stopped", "now", NULL };
static const char *const treatments[] = { "merge", "mirror", "empty", NULL };
static const char *const presets[] = { "standard", "faster", NULL };

static bool add_choice(json_t *into, const char *member, const char *option, const char *const *words,
                       const char *given)
{
    if (!given)
        return true;
    int choice = text_choice(words, given, -1);
    if (choice >= 0)
        return json_object_set_new(into, member, json_string(words[choice])) == 0;
    g_autofree char *list = g_strjoinv(", ", (char **)words);
    usage_error(_("%s cannot be \"%s\". It takes one of: %s."), option, given, list);
    return false;
}

static int report_outcome(const Invocation *call, const json_t *result, const char *outcome)
{
    const json_t *names = json_object_get(result, "entities"), *refused = json_object_get(result, "refused");
    /* An entity that took the command and then failed is in both lists. */
    g_autoptr(GHashTable) failed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(refused); i++) {
        const char *name = member_text(json_array_get(refused, i), "entity");
        if (name)
            g_hash_table_add(failed, (char *)name);
        print_finding_json(stderr, call->config, json_array_get(refused, i));
    }
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!g_hash_table_contains(failed, name))
            print_line(stdout, "%s: %s", name, outcome);
    }
    return json_array_size(refused) > 0 ? EXIT_ATTENTION : EXIT_WELL;
}

/* The rule of the socket, for a writer elsewhere: only a pause gets through, and only after an edit. */
static json_t *record_wish(Invocation *call, const json_t *command, Finding **difference, Finding **why)
{
    if (!passwords_resolve_for_state(call->config, call->cancel, why) ||
        !writer_compare(call->config, false, call->cancel, difference, why))
        return NULL;
    if (!*difference ||
        (member_is(command, "command", "pause") && finding_is(*difference, FINDING_FILE_EDITED)))
        return store_command(call->config, command, call->cancel, why);
    fail(why, g_steal_pointer(difference));
    return NULL;
}

static int send_wish(Invocation *call, json_t *command, const char *done, const char *recorded)
{
    if (call->options.all == (call->arguments[0] != NULL))
        return usage_error(_("%s takes either the names of entities or --all."), call->name);

    g_autoptr(Finding) why = NULL, difference = NULL;
    g_autoptr(json_t) result = pipeline_ask(call->config, command, call->cancel, NO_DEADLINE, &why);
    bool wished = forgive_absence(&why, call->cancel);
    if (wished)
        result = record_wish(call, command, &difference, &why);
    else if (result || finding_is(why, FINDING_UNKNOWN_ENTITY))
        difference = pipeline_difference(call->config, call->cancel, deadline_after(ANSWER_SECONDS));
    /* An entity that only the edited file has is not paused. */
    if (difference)
        print_finding(stderr, call->config, difference);
    return result ? report_outcome(call, result, wished ? recorded : done)
                  : report_failure(call->config, why);
}

int run_start(Invocation *call)
{
    g_autoptr(json_t) command = json_command("start", call->arguments);
    g_autoptr(json_t) speed = json_object();
    if (!add_choice(command, "from", "--from", origins, call->options.from) ||
        !add_choice(command, "existing", "--existing", treatments, call->options.existing) ||
        !add_choice(speed, "preset", "--speed", presets, call->options.speed))
        return EXIT_USAGE;
    if (call->options.speed)
        json_object_set(command, "speed", speed);
    return send_wish(call, command, _("Started."), _("Starts as soon as the pipeline runs, on any host."));
}

int run_pause(Invocation *call)
{
    g_autoptr(json_t) command = json_command("pause", call->arguments);
    return send_wish(call, command, _("On Hold."),
                     _("Goes on Hold as soon as the pipeline runs, on any host."));
}

int run_recheck(Invocation *call)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(json_t) command = json_command("recheck", call->arguments);
    g_autoptr(json_t) result = pipeline_ask(call->config, command, call->cancel, NO_DEADLINE, &why);
    return result ? report_outcome(call, result, _("No error.")) : report_failure(call->config, why);
}

static int send_order(Invocation *call, const char *done)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(json_t) command = json_command(call->name, NULL);
    g_autoptr(json_t) result = pipeline_ask(call->config, command, call->cancel, NO_DEADLINE, &why);
    if (!result)
        return report_failure(call->config, why);
    print_line(stdout, "%s", done);
    return EXIT_WELL;
}

int run_suspend(Invocation *call)
{
    return send_order(call,
                      _("The pipeline stays disconnected from the source until it is resumed or restarted."));
}

int run_resume(Invocation *call)
{
    return send_order(call, _("The pipeline has resumed."));
}

int run_reload(Invocation *call)
{
    return send_order(call, _("The pipeline has reloaded the file and its passwords."));
}

int run_stop(Invocation *call)
{
    g_autoptr(Client) client = client_connect(call->config);
    g_autoptr(Finding) why = client ? NULL : not_running_here(call->config);
    if (!client)
        return report_failure(call->config, why);

    /* The socket closes once the engine has ended and given up the lease. */
    int64_t deadline = deadline_after(60);
    g_autoptr(json_t) command = json_command("stop", NULL);
    g_autoptr(json_t) accepted = remote_ask(client, command, call->cancel, deadline, &why);
    for (json_t *message; accepted && (message = remote_next(client, call->cancel, deadline, &why));)
        json_decref(message);
    if (!finding_is(why, FINDING_PIPELINE_STOPPED))
        return report_failure(call->config, why);
    print_line(stdout, _("The pipeline has stopped."));
    return EXIT_WELL;
}
