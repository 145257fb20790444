#include "protocol/request.h"

#include "common/text.h"

#include <glib/gi18n.h>

Request *request_new(const Command *command, Cancel *cancel, ReplyFunc reply, void *data)
{
    Request request = { struct_copy(&command_codec, command), cancel ? cancel_ref(cancel) : cancel_new(),
                        reply, data };
    return g_memdup2(&request, sizeof request);
}

void request_progress(void *data, const char *entity, int64_t done, int64_t total)
{
    const Request *request = data;
    request->reply(json_pack("{s{so sI sI}}", "progress", "entity", text_to_json(entity), "done",
                             (json_int_t)done, "total", (json_int_t)total),
                   request->data);
}

void request_answer(Request *request, json_t *result, Finding *why)
{
    g_autoptr(Finding) failure = result ? NULL : why;
    json_t *message = result ? json_pack("{sb so}", "ok", true, "result", result)
                             : json_pack("{sb so}", "ok", false, "finding", finding_to_json(failure));
    request->reply(message, request->data);
    command_free(request->command);
    cancel_unref(request->cancel);
    g_free(request);
}

void request_succeed(Request *request, json_t *result)
{
    request_answer(request, result ? result : json_object(), NULL);
}

void request_fail(Request *request, Finding *finding)
{
    request_answer(request, NULL, finding);
}

void reply_progress(const json_t *reply, ProgressFunc on_progress, void *data)
{
    const json_t *progress = json_object_get(reply, "progress");
    on_progress(data, member_text(progress, "entity"), member_int(progress, "done", 0),
                member_int(progress, "total", 0));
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
