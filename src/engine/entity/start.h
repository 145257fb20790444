/* Carries out a start: makes the target table, takes the position, and saves what is to be done. */
#ifndef CTSYNC_ENGINE_ENTITY_START_H
#define CTSYNC_ENGINE_ENTITY_START_H
#include "engine/context.h"

/* Takes one step and leaves the entity stale, so that the next look sees what the step did.
 * The mark is NULL for a table that has no Change Tracking. */
bool start_entity(Pipeline *engine, Entity *entity, const CtTableStatus *mark, json_t *layout, Finding **why);

/* Empties the table, as the saved intent says. */
bool start_by_emptying(Pipeline *engine, Entity *entity, Finding **why);

/* Notes a start or pause command in a record. Returns why it is refused, or NULL. */
Finding *record_take_command(EntityRecord *record, const json_t *command);
#endif
