/* Carries out the operator's commands, from the inbox or stored in the target. */
#ifndef CTSYNC_ENGINE_COMMAND_HANDLERS_H
#define CTSYNC_ENGINE_COMMAND_HANDLERS_H
#include "engine/context.h"

/* These two need a session. */
bool commands_serve(Replicator *replicator, Finding **why);
bool commands_run_stored(Replicator *replicator, Finding **why);
/* Without one, start and pause work where the lease is held, and most others are refused for that reason. It
 * fails if the lease turns out to be lost. */
bool commands_serve_idle(Replicator *replicator, const Finding *reason, Finding **why);
#endif
