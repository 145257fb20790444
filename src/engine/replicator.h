/* Replicates to one target: takes the lease, runs sessions, and backs off after a failure. */
#ifndef CTSYNC_ENGINE_REPLICATOR_H
#define CTSYNC_ENGINE_REPLICATOR_H
#include "engine/context.h"

/* Publishes a first status. Borrows the inbox and the outbox. */
Replicator *replicator_new(Config *config, PipelineMode mode, Inbox *inbox, Outbox *outbox);
void *replicator_run(void *replicator); /* a thread's function, which frees it */
#endif
