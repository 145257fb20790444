/* Counts the pending rows of entities that are behind, in a task and seldom. */
#ifndef CTSYNC_ENGINE_TASK_PENDING_COUNT_H
#define CTSYNC_ENGINE_TASK_PENDING_COUNT_H
#include "engine/context.h"

/* Takes the last counts, and has new ones made when they are due. It touches nothing else, so it may be
 * called during a round; it then counts for the round's entities too. */
void pending_counts_update(Replicator *replicator, bool in_long_round);
#endif
