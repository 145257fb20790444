/* Hands each command to whoever serves it: the engine, or a worker thread. Service thread only. */
#ifndef CTSYNC_CONTROL_DISPATCH_H
#define CTSYNC_CONTROL_DISPATCH_H
#include "control/mailbox.h"
#include "engine/engine.h"

typedef struct Dispatcher Dispatcher;

Dispatcher *dispatcher_new(Engine *engine, Mailbox *events);
void dispatcher_free(Dispatcher *dispatcher); /* waits for the workers, so cancel their requests first */

void dispatch(Dispatcher *dispatcher, Request *request); /* takes the request */
bool command_changes_status(const char *name);
#endif
