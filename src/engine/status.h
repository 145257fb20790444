/* Publishes what the replicator knows, for other threads to read. */
#ifndef CTSYNC_ENGINE_STATUS_H
#define CTSYNC_ENGINE_STATUS_H
#include "engine/context.h"

void status_publish(Replicator *replicator, bool in_long_round);
/* The same unless that would take over a fiftieth of the time; it then asks to be woken. */
void status_publish_soon(Replicator *replicator, bool in_long_round);
#endif
