/* Looks at both catalogs for the entities that are stale, and decides what each may do. Every start, retry
 * and schema change passes through here, so a fix shows on the next look, whoever ran it. */
#ifndef CTSYNC_ENGINE_ENTITY_INSPECT_H
#define CTSYNC_ENGINE_ENTITY_INSPECT_H
#include "engine/context.h"

/* Some may be stale afterwards, for another call. */
bool look_at_stale(Pipeline *engine, Finding **why);

/* Whether the target table of an entity that should have rows has none, or has just lost most of them. */
bool look_for_emptied(Pipeline *engine, Entity *entity, bool *emptied, Finding **why);
#endif
