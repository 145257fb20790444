/* Watches for what starts no round: an emptied or altered table on either side, a restore, a revoked right, a
 * new table. Each kind is a few queries in a task, and comes less often the more entities there are. */
#ifndef CTSYNC_ENGINE_ENTITY_WATCH_H
#define CTSYNC_ENGINE_ENTITY_WATCH_H
#include "engine/context.h"

void watch_start(Replicator *replicator);
bool watch_collect(Replicator *replicator, Finding **why);
void watch_expedite(Replicator *replicator); /* makes every kind due */
#endif
