#include "engine/entity/watch.h"

#include "engine/apply/reader.h"
#include "engine/entity/entity.h"
#include "engine/entity/inspect.h"
#include "engine/entity/set.h"
#include "engine/task/task.h"
#include "source/sqlserver/catalog.h"
#include "source/sqlserver/table_checks.h"

#define PROBES_PER_SWEEP 20
#define BLOCKED_PAUSE SECONDS(15) /* rounds wait while a sweep does */

static GPtrArray *ready_entities(const Pipeline *engine)
{
    GPtrArray *ready = g_ptr_array_new();
    for (size_t i = 0; i < engine->entities->len; i++)
        if (engine_entity(engine, i)->ready && !engine_entity(engine, i)->stale)
            g_ptr_array_add(ready, engine_entity(engine, i));
    return ready;
}

/* Truncating single partitions may leave no trace in Change Tracking, but it leaves them empty. */
static bool watch_partitions(Pipeline *engine, Entity *entity, const CtTableStatus *mark, Finding **why)
{
    const EntityRecord *record = entity->record;
    if (mark->filled_partitions == record->filled_partitions || !entity_runs(engine, entity))
        return true;
    bool suspect = mark->filled_partitions < record->filled_partitions;
    if (suspect && mark->filled_partitions == 0 &&
        !target_has_rows(engine->target, entity->mapping->target, &suspect, why))
        return false;
    EntityRecord *next = record_copy(record);
    next->filled_partitions = mark->filled_partitions;
    next->doubt = suspect ? VERIFY_SOURCE_RESET : next->doubt;
    if (suspect)
        job_cancel_audit(engine, entity);
    return entity_save(engine, entity, next, why);
}

static bool check_mark(Pipeline *engine, Entity *entity, const CtTableStatus *mark, Finding **why)
{
    if (mark->modified != entity->mapping->table->modified || mark->min_valid_version == NO_VERSION) {
        entity_unsettle(engine, entity);
        return true;
    }
    bool doubtful = false;
    return prove_position(engine->source, entity, mark, &engine->clock, false, &doubtful, why) &&
           (!doubtful || entity->record->doubt == VERIFY_SOURCE_RESET ||
            entity_doubt(engine, entity, VERIFY_SOURCE_RESET, why)) &&
           watch_partitions(engine, entity, mark, why);
}

static bool sweep_marks(Pipeline *engine, const GPtrArray *entities, Finding **why)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (size_t i = 0; i < entities->len; i++)
        g_ptr_array_add(tables, ((Entity *)entities->pdata[i])->mapping->table);
    g_autoptr(GHashTable) marks = source_read_marks(engine->source, tables, why);
    for (size_t i = 0; marks && i < entities->len; i++) {
        Entity *entity = entities->pdata[i];
        CtTableStatus mark = marks_find(marks, entity->record->position.object_id);
        Finding *fault = NULL;
        if (entity_tracked(entity) && !check_mark(engine, entity, &mark, &fault) &&
            !entity_stumble(engine, entity, fault, why))
            return false;
    }
    return marks != NULL;
}

static bool sweep_catalog(Pipeline *engine, const GPtrArray *ready, Finding **why)
{
    g_autoptr(GPtrArray) entities = g_ptr_array_new(), configs = g_ptr_array_new();
    for (size_t i = 0; i < ready->len; i++) {
        Entity *entity = ready->pdata[i];
        /* A view takes several queries to describe, and is proved after each read anyway. */
        if (entity->mapping->table->is_view)
            continue;
        g_ptr_array_add(entities, entity);
        g_ptr_array_add(configs, entity->config);
    }
    g_autoptr(GPtrArray) tables = source_describe_tables(engine->source, configs, why);
    for (size_t i = 0; tables && i < entities->len; i++) {
        Entity *entity = entities->pdata[i];
        const Table *table = tables->pdata[i], *mapped = entity->mapping->table;
        g_autoptr(Finding) fault = check_table_rows(engine->source, engine->config, entity->config, table);
        if (fault || !tables_read_alike(table, mapped) ||
            table->can_view_changes != mapped->can_view_changes) {
            entity_unsettle(engine, entity);
            continue;
        }
        LOCKED(engine);
        entity->source_rows = table->rows;
    }
    return tables != NULL;
}

static bool probe_for_rows(Pipeline *engine, const GPtrArray *entities, Finding **why)
{
    for (size_t i = 0; i < MIN(entities->len, PROBES_PER_SWEEP); i++) {
        Entity *entity = entities->pdata[engine->next_probe++ % entities->len];
        bool emptied = false;
        Finding *fault = NULL;
        if (entity_runs(engine, entity) && !look_for_emptied(engine, entity, &emptied, &fault) &&
            !entity_stumble(engine, entity, fault, why))
            return false;
        if (emptied && !entity_doubt(engine, entity, VERIFY_TARGET_CHANGED, why))
            return false;
    }
    return true;
}

static bool sweep_target(Pipeline *engine, const GPtrArray *entities, Finding **why)
{
    g_autofree const char **names = g_new(const char *, entities->len);
    for (size_t i = 0; i < entities->len; i++)
        names[i] = ((Entity *)entities->pdata[i])->mapping->target;
    g_autoptr(GPtrArray) tables = target_describe_tables(engine->target, names, entities->len, why);
    for (size_t i = 0; tables && i < entities->len; i++) {
        Entity *entity = entities->pdata[i];
        TargetTable *table = tables->pdata[i];
        if (entity->job && job_kind(entity->job) == JOB_DDL)
            continue;
        if (!table || !g_str_equal(table->stamp, entity->table->stamp)) {
            entity_unsettle(engine, entity);
            continue;
        }
        LOCKED(engine);
        target_table_unref(entity->table);
        entity->table = target_table_ref(table);
    }
    return tables && probe_for_rows(engine, entities, why);
}

static bool sweep_patterns(Pipeline *engine, const GPtrArray *entities G_GNUC_UNUSED, Finding **why)
{
    return roster_discover(engine, why);
}

static bool sweep_lease(Pipeline *engine, const GPtrArray *entities G_GNUC_UNUSED, Finding **why)
{
    return lease_check(&engine->lease, engine->target, why);
}

static const struct {
    bool (*run)(Pipeline *engine, const GPtrArray *ready, Finding **why);
    int64_t shortest, per_entity;
} sweeps[SWEEP_KINDS] = {
    [SWEEP_LEASE] = { sweep_lease, SECONDS(2), 0 },
    [SWEEP_MARKS] = { sweep_marks, SECONDS(2), MILLISECONDS(5) },
    [SWEEP_CATALOG] = { sweep_catalog, SECONDS(6), MILLISECONDS(60) },
    [SWEEP_TARGET] = { sweep_target, SECONDS(3), MILLISECONDS(30) },
    [SWEEP_PATTERNS] = { sweep_patterns, SECONDS(5), MILLISECONDS(30) },
};

bool sweep_due(Pipeline *engine, Finding **why)
{
    for (size_t kind = 0; kind < SWEEP_KINDS; kind++) {
        if (g_get_monotonic_time() < engine->sweep_due[kind])
            continue;
        g_autoptr(GPtrArray) ready = ready_entities(engine);
        g_autoptr(Finding) failure = NULL;
        bool wanted = ready->len > 0 || kind == SWEEP_PATTERNS || kind == SWEEP_LEASE;
        /* DDL in an open transaction blocks the catalog. Rounds prove their positions themselves. */
        if (wanted && !sweeps[kind].run(engine, ready, &failure) && failure->remedy != REMEDY_RETRY)
            return fail(why, g_steal_pointer(&failure));
        engine->sweep_due[kind] =
            g_get_monotonic_time() +
            MAX(sweeps[kind].shortest, sweeps[kind].per_entity * engine->entities->len) +
            (failure ? BLOCKED_PAUSE : 0);
    }
    return true;
}

void sweep_soon(Pipeline *engine)
{
    memset(engine->sweep_due, 0, sizeof engine->sweep_due);
}
