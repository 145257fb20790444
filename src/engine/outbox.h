/* All that the engine tells other threads: events, and the status as last published. Any thread may call. */
#ifndef CTSYNC_ENGINE_OUTBOX_H
#define CTSYNC_ENGINE_OUTBOX_H
#include "protocol/event.h"
#include "protocol/status.h"

typedef struct {
    /* Called on any of the engine's threads; it must neither block nor call the engine. */
    void (*on_event)(const Event *event, void *data);
    void (*on_end)(void *data); /* the pipeline has stopped, for whatever reason */
    void *data;
} PipelineListener;

typedef struct Outbox Outbox;

Outbox *outbox_new(PipelineListener listener);
void outbox_free(Outbox *outbox);

void outbox_event(Outbox *outbox, Level level, const char *entity, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void outbox_end(Outbox *outbox);

/* Takes the status. `head_at` is the Unix time at which the source was last asked for changes, and `patience`
 * the longest that one wait on a server should take. */
void outbox_publish(Outbox *outbox, PipelineStatus *status, int64_t head_at, int64_t patience);
/* A copy that is true for the present, even if the replicator has been busy for so long. */
PipelineStatus *outbox_status(Outbox *outbox, int64_t busy_time);
bool outbox_has_lease(Outbox *outbox);
#endif
