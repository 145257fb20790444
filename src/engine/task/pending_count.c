#include "engine/task/pending_count.h"

#include "engine/entity/entity.h"
#include "engine/task/pool.h"
#include "source/sqlserver/ct/changes.h"

#define SHORTEST_PAUSE SECONDS(2)
#define PAUSE_FACTOR 50 /* counting takes a fiftieth of one connection's time at most */

static bool wants_count(const Pipeline *engine, const Entity *entity)
{
    const EntityRecord *record = entity->record;
    int64_t version = record->position.version;
    if (!entity->mapping || !entity_tracked(entity) || record->halted || version >= engine->clock.version ||
        (entity->pending.since == version && entity->pending.until == engine->clock.version))
        return false;
    bool in_long_round = entity->in_round && g_get_monotonic_time() - engine->round_started > SHORTEST_PAUSE;
    return record->held || record->error || entity->obstacle || record->work != STAGE_LIVE || in_long_round;
}

/* Entities are only ever added during a session, so an index stays good. */
static bool count_one(Pipeline *engine, size_t index)
{
    g_mutex_lock(&engine->lock);
    Entity *entity = index < engine->entities->len ? engine_entity(engine, index) : NULL;
    g_autoptr(Mapping) mapping = entity && wants_count(engine, entity) ? mapping_ref(entity->mapping) : NULL;
    Pending pending = { .since = mapping ? entity->record->position.version : 0,
                        .until = engine->clock.version };
    int64_t asked_at = engine->clock_at;
    g_mutex_unlock(&engine->lock);
    if (!mapping)
        return entity != NULL;

    /* A failure leaves the count unknown; the engine's own thread finds and explains the cause. */
    Source *source = pool_take(engine->sources, NULL);
    bool counted = source && source_count_changes(source, mapping, pending.since, &pending.rows, NULL);
    pool_give(engine->sources, source);
    LOCKED(engine);
    pending.rows = counted ? pending.rows : -1;
    pending.quiet_at = pending.rows == 0 ? asked_at : entity->pending.quiet_at;
    entity->pending = pending;
    return source != NULL;
}

void *count_pending(void *data)
{
    Pipeline *engine = data;
    for (int64_t pause = SHORTEST_PAUSE / 2; cancel_sleep(engine->session_stop, pause);) {
        int64_t began_at = g_get_monotonic_time();
        for (size_t i = 0; count_one(engine, i); i++)
            continue;
        pause = CLAMP((g_get_monotonic_time() - began_at) * PAUSE_FACTOR, SHORTEST_PAUSE, SECONDS(300));
        pool_trim(engine->sources);
    }
    return NULL;
}
