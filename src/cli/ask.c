#include "cli/ask.h"

#include "cli/output/progress.h"
#include "cli/remote.h"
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

json_t *query_here(const Config *config, json_t *command, Inquiry inquiry, Cancel *cancel, Finding **why)
{
    Listening listening = { 0 };
    inquiry(config, request_new(command, cancel, on_reply, &listening));
    progress_clear(&listening.progress);
    g_autoptr(json_t) reply = listening.reply;
    return reply_result(reply, why);
}

/* False when the command is left to this process, which then has the passwords. */
static bool settled_elsewhere(Invocation *call, json_t *command, json_t **result, Finding **why)
{
    *result = pipeline_ask(call->config, command, call->cancel, NO_DEADLINE, why);
    return !forgive_absence(why, call->cancel) ||
           !passwords_resolve(call->config, PASSWORD_BOTH, call->cancel, why);
}

json_t *ask_reader(Invocation *call, json_t *command, Inquiry inquiry, Finding **why)
{
    json_t *result;
    if (settled_elsewhere(call, command, &result, why))
        return result;
    return query_here(call->config, command, inquiry, call->cancel, why);
}

json_t *ask_writer(Invocation *call, json_t *command, Finding **why)
{
    json_t *result;
    if (settled_elsewhere(call, command, &result, why))
        return result;

    g_autoptr(Client) client = NULL;
    Service *service = service_start(call->config, MODE_REPAIR_ONLY, &client);
    result = remote_ask(client, command, call->cancel, NO_DEADLINE, why);
    service_stop(service);
    g_autoptr(json_t) status = service_finish(service);

    /* An engine that cannot write may end before it hears the command. Its last status says why. */
    const json_t *reason = json_array_get(json_object_get(status, "findings"), 0);
    if (reason && forgive_absence(why, call->cancel))
        fail(why, finding_from_json(reason));
    return result;
}
