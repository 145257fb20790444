/* start, pause, recheck, reload and stop: the commands that steer a pipeline. */
#include "cli/command.h"
#include "cli/remote.h"
#include "engine/engine.h"
#include "model/text.h"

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

static void print_names(const json_t *result, const char *outcome)
{
    const json_t *names = json_object_get(result, "entities");
    for (size_t i = 0; i < json_array_size(names); i++)
        print_line(stdout, "%s: %s", json_string_value(json_array_get(names, i)), outcome);
}

static int send_wish(Invocation *call, json_t *command, const char *done, const char *recorded)
{
    if (call->options.all == (call->arguments[0] != NULL))
        return usage_error(_("%s takes either the names of entities or --all."), call->name);

    g_autoptr(Finding) why = NULL;
    g_autoptr(json_t) result = pipeline_ask(call->config, command, call->stop, NO_DEADLINE, &why);
    bool wished = forgive_absence(&why, call->stop);
    if (wished && passwords_resolve_for_state(call->config, call->stop, &why))
        result = engine_record_wish(call->config, command, call->stop, &why);
    if (!result)
        return report_failure(call->config, why);

    print_names(result, wished ? recorded : done);
    const json_t *refused = json_object_get(result, "refused");
    for (size_t i = 0; i < json_array_size(refused); i++)
        print_finding_json(stderr, call->config, json_array_get(refused, i));
    return json_array_size(refused) > 0 ? EXIT_ATTENTION : EXIT_WELL;
}

int command_start(Invocation *call)
{
    g_autoptr(json_t) command = command_new("start", call->arguments);
    g_autoptr(json_t) speed = json_object();
    if (!add_choice(command, "from", "--from", origins, call->options.from) ||
        !add_choice(command, "existing", "--existing", treatments, call->options.existing) ||
        !add_choice(speed, "preset", "--speed", presets, call->options.speed))
        return EXIT_USAGE;
    if (call->options.speed)
        json_object_set(command, "speed", speed);
    return send_wish(call, command, _("Started."), _("Starts as soon as the pipeline runs, on any host."));
}

int command_pause(Invocation *call)
{
    g_autoptr(json_t) command = command_new("pause", call->arguments);
    return send_wish(call, command, _("On Hold."),
                     _("Goes on Hold as soon as the pipeline runs, on any host."));
}

int command_recheck(Invocation *call)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(json_t) command = command_new("recheck", call->arguments);
    g_autoptr(json_t) result = pipeline_ask(call->config, command, call->stop, NO_DEADLINE, &why);
    g_autoptr(json_t) question = command_new("status", NULL);
    g_autoptr(json_t) status =
        result ? pipeline_ask(call->config, question, call->stop, NO_DEADLINE, &why) : NULL;
    if (!status)
        return report_failure(call->config, why);

    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    const json_t *names = json_object_get(result, "entities"),
                 *entities = json_object_get(status, "entities");
    for (size_t i = 0; i < json_array_size(names); i++)
        g_hash_table_add(chosen, (char *)json_string_value(json_array_get(names, i)));
    int verdict = EXIT_WELL;
    for (size_t i = 0; i < json_array_size(entities); i++) {
        const char *name = member_text(json_array_get(entities, i), "name");
        const json_t *finding = json_object_get(json_array_get(entities, i), "finding");
        if (!g_hash_table_contains(chosen, name))
            continue;
        if (json_is_object(finding)) {
            print_finding_json(stdout, call->config, finding);
            verdict = EXIT_ATTENTION;
        } else {
            print_line(stdout, "%s: %s", name, _("No error."));
        }
    }
    return verdict;
}

int command_reload(Invocation *call)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(json_t) command = command_new("reload", NULL);
    /* The pipeline reads the file that it was started with, and must not pass that off as this one. */
    json_object_set_new(command, "file", text_to_json(call->config->path));
    g_autoptr(json_t) result = pipeline_ask(call->config, command, call->stop, NO_DEADLINE, &why);
    if (!result)
        return report_failure(call->config, why);
    print_line(stdout, _("The pipeline has taken up the file and its passwords."));
    return EXIT_WELL;
}

int command_stop(Invocation *call)
{
    g_autoptr(Client) client = client_connect(call->config);
    g_autoptr(Finding) why = client ? NULL : not_running_here(call->config);
    if (!client)
        return report_failure(call->config, why);

    /* The socket closes once the engine has ended and given up the lease. */
    client_send(client, command_new("stop", NULL));
    int64_t deadline = deadline_after(60);
    for (json_t *message; (message = remote_next(client, call->stop, deadline, &why));)
        json_decref(message);
    if (!finding_is(why, "pipeline-stopped"))
        return report_failure(call->config, why);
    print_line(stdout, _("The pipeline has stopped."));
    return EXIT_WELL;
}
