#include "cli/ask.h"

#include "cli/output/progress.h"
#include "cli/remote.h"
#include "query/query.h"
#include "service/service.h"

typedef struct {
    Progress progress;
    json_t *reply;
} Listening;

static void on_reply(json_t *message, void *data)
{
    Listening *listening = data;
    if (json_object_get(message, "ok")) {
        listening->reply = message;
        return;
    }
    progress_report(&listening->progress, json_object_get(message, "progress"));
    json_decref(message);
}

json_t *query_here(const Config *config, const Command *command, Cancel *cancel, Finding **why)
{
    Listening listening = { 0 };
    query_answer(config, request_new(command, cancel, on_reply, &listening));
    progress_clear(&listening.progress);
    g_autoptr(json_t) reply = listening.reply;
    return reply_result(reply, why);
}

json_t *ask_anywhere(Invocation *call, const Command *command, Finding **why)
{
    json_t *result = pipeline_ask(call->config, command, call->cancel, NO_DEADLINE, why);
    if (!forgive_absence(why, call->cancel) ||
        !passwords_resolve(call->config, PASSWORD_BOTH, call->cancel, why))
        return result;
    if (command_has(command->kind, COMMAND_QUERY))
        return query_here(call->config, command, call->cancel, why);

    g_autoptr(Client) client = NULL;
    Service *service = service_start(call->config, MODE_REPAIR_ONLY, &client);
    result = remote_ask(client, command, call->cancel, NO_DEADLINE, why);
    service_stop(service);
    g_autoptr(PipelineStatus) status = service_finish(service);

    /* An engine that cannot write may end before it hears the command. Its last status says why. */
    const Finding *reason = status_first_finding(status);
    if (reason && forgive_absence(why, call->cancel))
        fail(why, finding_copy(reason));
    return result;
}
