/* Has the entities inspected that need it, and acts on what was found. */
#ifndef CTSYNC_ENGINE_ENTITY_INSPECTIONS_H
#define CTSYNC_ENGINE_ENTITY_INSPECTIONS_H
#include "engine/context.h"

bool inspections_start(Replicator *replicator, Finding **why); /* also for those whose timer has run out */
bool inspections_collect(Replicator *replicator, Finding **why);
#endif
