/* The repair and resync commands, one at a time in the order they came. */
#ifndef CTSYNC_ENGINE_COMMAND_REPAIR_H
#define CTSYNC_ENGINE_COMMAND_REPAIR_H
#include "engine/context.h"

void repairs_add(Replicator *replicator, Request *request);
bool repairs_serve(Replicator *replicator, Finding **why);
void repairs_refuse(Replicator *replicator, const Finding *reason); /* fails them all */
#endif
