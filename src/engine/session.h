/* The replicator's loop, while it holds the lease and the source answers. */
#ifndef CTSYNC_ENGINE_SESSION_H
#define CTSYNC_ENGINE_SESSION_H
#include "engine/command/waiters.h"

/* True when it was interrupted, or the goal, which may be NULL, is settled. It leaves the source connected.
 */
bool session_run(Replicator *replicator, CatchUpGoal *goal, Finding **why);
#endif
