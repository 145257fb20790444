/* An entity's changes of state. For the engine's thread.
 *
 * Whatever takes `why` fails only when the session must end; a fault of the entity itself is recorded. */
#ifndef CTSYNC_ENGINE_ENTITY_ENTITY_H
#define CTSYNC_ENGINE_ENTITY_ENTITY_H
#include "engine/context.h"

Entity *entity_new(const EntityConfig *config, EntityRecord *record); /* takes record */
void entity_free(Entity *entity);

static inline const char *entity_name(const Entity *entity)
{
    return entity->record->entity;
}

/* A new string: the table that it writes, or would write. */
char *entity_target(const Entity *entity);
bool entity_chosen(const Entity *entity, const json_t *command);

/* Whether it has a Change Tracking position. */
static inline bool entity_tracked(const Entity *entity)
{
    return entity->record->position.version != NO_VERSION && !entity->config->key;
}

/* Whether it may read and write now. */
bool entity_runs(const Pipeline *engine, const Entity *entity);

/* It failed before, and no round has succeeded since. */
static inline bool entity_on_probation(const Entity *entity)
{
    return entity_tracked(entity) && !entity->proven && (entity->record->error || entity->obstacle);
}

/* Stores a changed copy of its record, and takes that over. Takes `next`. Any failure is the caller's. */
bool entity_save(Pipeline *engine, Entity *entity, EntityRecord *next, Finding **why);

/* Sets one of its findings, which takes the lock. Takes `finding`, which may be NULL. */
void entity_note(Pipeline *engine, Finding **slot, Finding *finding);

/* Ends its copy and its job, keeping the copy's progress, and leaves it not ready. */
void entity_quiesce(Pipeline *engine, Entity *entity);

/* Quiesces it and has it looked at again. */
void entity_unsettle(Pipeline *engine, Entity *entity);

/* Has it looked at again later, and later still with each failure in a row. */
void entity_plan_retry(Pipeline *engine, Entity *entity, int64_t first_delay);

/* Each takes the finding. A failed entity is tried again by itself; a halted one waits for a new start. */
bool entity_fail(Pipeline *engine, Entity *entity, Finding *finding, Finding **why);
bool entity_halt(Pipeline *engine, Entity *entity, Finding *finding, Finding **why);

/* Deals with a failure of its work, as the finding's remedy asks. Takes the finding. */
bool entity_stumble(Pipeline *engine, Entity *entity, Finding *finding, Finding **why);

/* Its work has got past whatever stopped it. */
bool entity_recover(Pipeline *engine, Entity *entity, Finding **why);

/* Saves the next step of a start. */
bool entity_advance(Pipeline *engine, Entity *entity, Stage work, Finding **why);
bool entity_doubt(Pipeline *engine, Entity *entity, VerifyReason doubt, Finding **why);
#endif
