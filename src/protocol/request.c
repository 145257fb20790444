#include "protocol/request.h"

#include "common/text.h"
#include "config/names.h"

Request *request_new(json_t *command, Cancel *cancel, ReplyFunc reply, void *data)
{
    Request *request = g_new(Request, 1);
    /* Jansson's reference count orders no memory between threads, so no value is shared. */
    *request = (Request){ json_deep_copy(command), cancel ? cancel_ref(cancel) : cancel_new(), reply, data };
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
    json_decref(request->command);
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

bool command_chooses(const json_t *command, const char *schema, const char *table, const char *target)
{
    const json_t *patterns = json_object_get(command, "entities");
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const char *pattern = json_string_value(json_array_get(patterns, i));
        if (pattern && (table_name_matches(pattern, schema, table) || g_strcmp0(pattern, target) == 0))
            return true;
    }
    return json_array_size(patterns) == 0;
}

json_t *speed_to_json(Speed speed)
{
    return json_pack("{ss si si ss ss si sb}", "preset", speed_names[speed.preset], "readers", speed.readers,
                     "writers", speed.writers, "copy_method", write_names[speed.copy_method], "live_method",
                     write_names[speed.live_method], "batch_rows", speed.batch_rows, "drain_first",
                     speed.drain_first);
}
