/* Watches for what draws no version and so starts no round: a TRUNCATE, a restore, an ALTER on either side, a
 * revoked right, a new table. Each sweep is a few queries, and comes less often the more entities there are.
 */
#ifndef CTSYNC_ENGINE_ENTITY_WATCH_H
#define CTSYNC_ENGINE_ENTITY_WATCH_H
#include "engine/context.h"

bool sweep_due(Pipeline *engine, Finding **why);
void sweep_soon(Pipeline *engine); /* makes all of them due */
#endif
