/* Rounds: the changes of all due entities, read in one snapshot and committed with their positions in one
 * target transaction. For the engine's thread. */
#ifndef CTSYNC_ENGINE_APPLY_ROUND_H
#define CTSYNC_ENGINE_APPLY_ROUND_H
#include "engine/context.h"

/* Whether some entity waits for a round although the version may not have moved. */
bool rounds_wanted(Pipeline *engine);

/* Brings every due entity to the clock's version. One that fails is left out, and the others go on. */
bool rounds_run(Pipeline *engine, Finding **why);

/* Saves the positions that advanced without a change, which otherwise wait for the next write. */
bool rounds_save_positions(Pipeline *engine, Finding **why);
#endif
