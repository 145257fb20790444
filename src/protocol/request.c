#include "protocol/request.h"

#include "common/text.h"

#include <glib/gi18n.h>

Request *request_new(const Command *command, Cancel *cancel, ReplyFunc reply, void *data)
{
    Request *request = g_new(Request, 1);
    *request = (Request){ struct_copy(&command_codec, command), cancel ? cancel_ref(cancel) : cancel_new(),
                          reply, data };
    return request;
}

void request_progress(Request *request, const char *entity, int64_t done, int64_t total)
{
    request->reply(json_pack("{s{so sI sI}}", "progress", "entity", text_to_json(entity), "done",
                             (json_int_t)done, "total", (json_int_t)total),
                   request->data);
}

static void answer(Request *request, json_t *message)
{
    request->reply(message, request->data);
    command_free(request->command);
    cancel_unref(request->cancel);
    g_free(request);
}

void request_succeed(Request *request, json_t *result)
{
    answer(request, json_pack("{sb so}", "ok", true, "result", result ? result : json_object()));
}

void request_fail(Request *request, Finding *finding)
{
    answer(request, json_pack("{sb so}", "ok", false, "finding", finding_to_json(finding)));
    finding_free(finding);
}

void request_answer(Request *request, json_t *result, Finding *why)
{
    if (result)
        request_succeed(request, result);
    else
        request_fail(request, why);
}

json_t *reply_result(const json_t *reply, Finding **why)
{
    if (member_flag(reply, "ok"))
        return json_incref(json_object_get(reply, "result"));
    fail(why, finding_from_json(json_object_get(reply, "finding")));
    return NULL;
}

void *result_decode(const Codec *codec, json_t *result, Finding **why)
{
    void *value = struct_from_json(codec, result);
    if (result && !value)
        fail(why,
             finding_new(
                 FINDING_NO_ANSWER,
                 _("The pipeline's answer cannot be read. Another version of ctsync may be running it.")));
    json_decref(result);
    return value;
}
