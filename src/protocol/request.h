/* A command on its way to an answer. Any thread may report on it; exactly one answer ends it. */
#ifndef CTSYNC_PROTOCOL_REQUEST_H
#define CTSYNC_PROTOCOL_REQUEST_H
#include "common/cancel.h"
#include "protocol/command.h"

/* Gets {progress: ...} any number of times, then {ok: true, result: ...} or {ok: false, finding: ...}.
 * It owns the message, runs on the reporting thread, and must not block. */
typedef void (*ReplyFunc)(json_t *message, void *data);

typedef struct {
    Command *command;
    Cancel *cancel; /* raised when nobody waits for the answer any more */
    ReplyFunc reply;
    void *data;
} Request;

Request *request_new(const Command *command, Cancel *cancel, ReplyFunc reply, void *data); /* copies it */
void request_progress(void *data, const char *entity, int64_t done, int64_t total);
void request_succeed(Request *request, json_t *result); /* takes both; result may be NULL */
void request_fail(Request *request, Finding *finding);  /* takes both */

/* Succeeds with the result, or without one fails with the finding. */
void request_answer(Request *request, json_t *result, Finding *why);

typedef void (*ProgressFunc)(void *data, const char *entity, int64_t done, int64_t total);
void reply_progress(const json_t *reply, ProgressFunc on_progress, void *data); /* of one that is not final */
/* The result of a final reply, or else its finding. */
json_t *reply_result(const json_t *reply, Finding **why);

/* Takes the result. NULL, from a failure that has set `why` already, gives NULL. */
void *result_decode(const Codec *codec, json_t *result, Finding **why);
#endif
