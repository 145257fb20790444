/* Decides which entities get a round. Those without trouble share one, on the replicator's own connections:
 * it is one snapshot and one transaction. Any other has rounds of its own, in a task. */
#ifndef CTSYNC_ENGINE_APPLY_ROUNDS_H
#define CTSYNC_ENGINE_APPLY_ROUNDS_H
#include "engine/context.h"

/* Brings the entities to the head. One that fails is left out, and the others go on. `on_progress` is called
 * from time to time during a long round. Sets *done unless a shared round is still due. */
bool rounds_run(Replicator *replicator, void (*on_progress)(Replicator *), bool *done, Finding **why);
/* Saves the positions that advanced without a change, which otherwise wait for the next write. */
bool rounds_save_positions(Replicator *replicator, Finding **why);
#endif
