#include "cli/remote.h"

#include "cli/output/progress.h"
#include "common/text.h"

#include <glib/gi18n.h>

json_t *remote_next(Client *client, Cancel *cancel, int64_t deadline, Finding **why)
{
    if (!await_readable(client_fd(client), cancel, deadline)) {
        if (cancel_check(cancel, why))
            fail(why, finding_new(FINDING_NO_ANSWER, _("The running pipeline did not answer in time.")));
        return NULL;
    }
    g_autoptr(json_t) message = client_take(client);
    if (!member_flag(message, "closed"))
        return g_steal_pointer(&message);
    fail(why, finding_new(FINDING_PIPELINE_STOPPED, _("The pipeline stopped before it answered.")));
    return NULL;
}

json_t *remote_ask(Client *client, const Command *command, Cancel *cancel, int64_t deadline, Finding **why)
{
    g_auto(Progress) progress = { 0 };
    int64_t id = client_send(client, command);
    for (;;) {
        g_autoptr(json_t) message = remote_next(client, cancel, deadline, why);
        if (!message)
            return NULL;
        if (member_int(message, "id", 0) != id)
            continue;
        if (json_object_get(message, "ok"))
            return reply_result(message, why);
        progress_report(&progress, json_object_get(message, "progress"));
    }
}

PipelineStatus *remote_status(Client *client, Cancel *cancel, int64_t deadline, Finding **why)
{
    Command command = { .kind = COMMAND_STATUS };
    return result_decode(&status_codec, remote_ask(client, &command, cancel, deadline, why), why);
}

Finding *not_running_here(const Config *config)
{
    return finding_advice(
        finding_new(FINDING_NOT_RUNNING, _("The pipeline %s does not run on this host as this user."),
                    config->name),
        _("A running pipeline is found by the name and the target that it was started with."));
}

json_t *pipeline_ask(const Config *config, const Command *command, Cancel *cancel, int64_t deadline,
                     Finding **why)
{
    g_autoptr(Client) client = client_connect(config);
    if (client)
        return remote_ask(client, command, cancel, deadline, why);
    fail(why, not_running_here(config));
    return NULL;
}

CommandResult *pipeline_command(const Config *config, const Command *command, Cancel *cancel, Finding **why)
{
    return result_decode(&command_result_codec, pipeline_ask(config, command, cancel, NO_DEADLINE, why), why);
}

Finding *pipeline_difference(const Config *config, Cancel *cancel, int64_t deadline)
{
    g_autoptr(Finding) why = NULL;
    json_decref(pipeline_ask(config, &(Command){ .kind = COMMAND_COMPARE }, cancel, deadline, &why));
    return finding_is(why, FINDING_FILE_EDITED) || finding_is(why, FINDING_OTHER_FILE) ? g_steal_pointer(&why)
                                                                                       : NULL;
}

bool forgive_absence(Finding **why, Cancel *cancel)
{
    if (cancel_requested(cancel) || !finding_has(*why, TRAIT_NOT_HERE))
        return false;
    g_clear_pointer(why, finding_free);
    return true;
}
