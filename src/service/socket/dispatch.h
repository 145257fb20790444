/* Hands each command to whoever serves it: the engine, or a worker thread. Service thread only. */
#ifndef CTSYNC_SERVICE_SOCKET_DISPATCH_H
#define CTSYNC_SERVICE_SOCKET_DISPATCH_H
#include "engine/pipeline.h"
#include "service/socket/mailbox.h"

typedef struct Dispatcher Dispatcher;

Dispatcher *dispatcher_new(Pipeline *pipeline, Mailbox *events);
void dispatcher_free(Dispatcher *dispatcher); /* waits for the workers, so cancel their requests first */

/* Both take the caller of caller.h. It is NULL for the process's own client, which has the same settings. */
void dispatch(Dispatcher *dispatcher, Request *request, const json_t *caller); /* takes the request */
Finding *dispatcher_difference(Dispatcher *dispatcher, const json_t *caller);

Finding *too_many_requests(void);
#endif
