/* A command on its way to an answer. Any thread may report on it; exactly one answer ends it. */
#ifndef CTSYNC_PROTOCOL_REQUEST_H
#define CTSYNC_PROTOCOL_REQUEST_H
#include "common/cancel.h"
#include "config/config.h"

/* Gets {progress: ...} any number of times, then {ok: true, result: ...} or {ok: false, finding: ...}.
 * It owns the message, runs on the reporting thread, and must not block. */
typedef void (*ReplyFunc)(json_t *message, void *data);

typedef struct {
    json_t *command; /* {command: NAME, ...} */
    Cancel *cancel;  /* raised when nobody waits for the answer any more */
    ReplyFunc reply;
    void *data;
} Request;

Request *request_new(json_t *command, Cancel *cancel, ReplyFunc reply, void *data); /* copies command */
void request_progress(Request *request, const char *entity, int64_t done, int64_t total);
void request_succeed(Request *request, json_t *result); /* takes both; result may be NULL */
void request_fail(Request *request, Finding *finding);  /* takes both */

/* Succeeds with the result, or without one fails with the finding. */
void request_answer(Request *request, json_t *result, Finding *why);

/* Whether the command's `entities` choose this one, by its name, its target table or a pattern.
 * An absent or empty list chooses all. */
bool command_chooses(const json_t *command, const char *schema, const char *table, const char *target);

json_t *speed_to_json(Speed speed); /* as the status and the speed command carry it */
#endif
