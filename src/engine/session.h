/* One stretch of replication: from connecting to the source until a failure, a reload, a suspend or the end.
 * The lease is held throughout. Each session begins from the saved state, so nothing else has to survive one.
 */
#ifndef CTSYNC_ENGINE_SESSION_H
#define CTSYNC_ENGINE_SESSION_H
#include "engine/command/waiters.h"
#include "engine/context.h"

/* True when it was asked to end, or the goal, which may be NULL, is settled. */
bool session_run(Pipeline *engine, Goal *goal, Finding **why);
#endif
