/* The repair and resync commands, one at a time in the order they came. For the engine's thread. */
#ifndef CTSYNC_ENGINE_COMMAND_REPAIR_H
#define CTSYNC_ENGINE_COMMAND_REPAIR_H
#include "engine/context.h"

void repairs_add(Pipeline *engine, Request *request);
bool repairs_tend(Pipeline *engine, Finding **why);

/* Fails them all. No job may be running. */
void repairs_refuse(Pipeline *engine, const Finding *reason);
#endif
