#include "engine/entity/entity.h"

#include "common/text.h"
#include "engine/copy/copier.h"
#include "engine/task/task.h"

#include <glib/gi18n.h>

#define PATIENCE 4 /* passing failures in a row that make an error */

Entity *entity_new(const EntityConfig *config, EntityRecord *record)
{
    Entity *entity = g_new0(Entity, 1);
    entity->config = entity_config_copy(config);
    entity->speed = config->speed;
    entity->record = record;
    entity->stale = true;
    entity->source_rows = -1;
    entity->pending.since = NO_VERSION;
    return entity;
}

void entity_free(Entity *entity)
{
    if (!entity)
        return;
    entity_config_free(entity->config);
    record_free(entity->record);
    mapping_unref(entity->mapping);
    target_table_unref(entity->table);
    finding_free(entity->trouble);
    finding_free(entity->advice);
    finding_free(entity->obstacle);
    g_free(entity);
}

char *entity_target(const Entity *entity)
{
    const char *known = entity->mapping          ? entity->mapping->target
                        : entity->config->target ? entity->config->target
                                                 : entity->record->target;
    return known ? g_strdup(known) : mapping_default_target(entity->config->schema, entity->config->table);
}

bool entity_chosen(const Entity *entity, const json_t *command)
{
    g_autofree char *target = entity_target(entity);
    return command_chooses(command, entity->config->schema, entity->config->table, target);
}

bool entity_runs(const Pipeline *engine, const Entity *entity)
{
    return entity->ready && !entity->stale && !entity->record->held && engine->mode != MODE_REPAIR_ONLY;
}

bool entity_save(Pipeline *engine, Entity *entity, EntityRecord *next, Finding **why)
{
    /* Whatever changed may take it out of the rounds; the next one that it joins sets this again. */
    next->follows = false;
    bool renamed = !g_str_equal(next->entity, entity_name(entity));
    if (!target_begin(engine->target, why) ||
        (renamed && !state_forget(engine->target, engine->name, entity_name(entity), why)) ||
        !state_save(engine->target, engine->name, next, why) ||
        !lease_commit(&engine->lease, engine->target, why)) {
        target_rollback(engine->target);
        record_free(next);
        return false;
    }
    LOCKED(engine);
    record_free(entity->record);
    entity->record = next;
    return true;
}

void entity_note(Pipeline *engine, Finding **slot, Finding *finding)
{
    LOCKED(engine);
    finding_free(*slot);
    *slot = finding;
}

void entity_quiesce(Pipeline *engine, Entity *entity)
{
    job_cancel(engine, entity);
    if (entity->copy)
        copier_end(engine->copier, entity);
    entity->ready = false;
    entity->retry_at = 0;
}

void entity_unsettle(Pipeline *engine, Entity *entity)
{
    entity_quiesce(engine, entity);
    entity->stale = true;
}

void entity_plan_retry(Pipeline *engine, Entity *entity, int64_t first_delay)
{
    int64_t longest = SECONDS(8) + MILLISECONDS(20) * engine->entities->len;
    entity->retry_at = g_get_monotonic_time() + MIN(first_delay << MIN(entity->failures, 8), longest);
    entity->failures++;
}

static bool stop_entity(Pipeline *engine, Entity *entity, Finding *finding, bool halt, Finding **why)
{
    g_autoptr(Finding) error = finding_entity(finding, entity_name(entity));
    entity_quiesce(engine, entity);
    entity->stale = false;
    entity_note(engine, &entity->obstacle, NULL);
    if (!halt && engine->mode == MODE_FOLLOW)
        entity_plan_retry(engine, entity, SECONDS(1));

    const Finding *known = entity->record->error;
    bool same = finding_is(known, error->kind) && g_str_equal(known->cause, error->cause);
    if (same && entity->record->halted == halt)
        return true;
    EntityRecord *next = record_copy(entity->record);
    record_set_error(next, error);
    next->halted = halt;
    if (halt)
        record_set_start(next, NULL);
    /* The version will catch up, and a new start that fails and is given up forgets the halt. */
    if (finding_is(error, FINDING_SOURCE_RESTORED))
        next->position.begin_version = NO_VERSION;
    /* A policy may have hidden rows from the chunks that are done. */
    if ((finding_has(error, TRAIT_HIDDEN_ROWS)) && next->copied_to)
        record_plan_refill(next);
    engine_event(engine, "error", entity_name(entity), "%s", error->cause);
    g_mutex_lock(&engine->lock);
    engine->errors++;
    g_mutex_unlock(&engine->lock);
    return entity_save(engine, entity, next, why);
}

bool entity_fail(Pipeline *engine, Entity *entity, Finding *finding, Finding **why)
{
    return stop_entity(engine, entity, finding, false, why);
}

bool entity_halt(Pipeline *engine, Entity *entity, Finding *finding, Finding **why)
{
    bool mirror = entity->config->mirror_on_expired && !entity->record->held &&
                  finding_is(finding, FINDING_POSITION_EXPIRED);
    if (!stop_entity(engine, entity, finding, true, why))
        return false;
    if (!mirror)
        return true;
    EntityRecord *next = record_copy(entity->record);
    record_set_start(next, json_pack("{ss ss sb}", "from", "copy", "existing", "mirror", "unattended", true));
    entity->stale = true;
    return entity_save(engine, entity, next, why);
}

bool entity_stumble(Pipeline *engine, Entity *entity, Finding *finding, Finding **why)
{
    if (finding->remedy == REMEDY_RECONNECT || !target_alive(engine->target) || !source_alive(engine->source))
        return fail(why, finding);
    if (finding->remedy == REMEDY_COPY)
        return entity_halt(engine, entity, finding, why);
    if (finding->remedy == REMEDY_FIX) {
        /* The catalogs often know better than the server's message: a revoked right, a renamed column. */
        entity_unsettle(engine, entity);
        entity_note(engine, &entity->trouble, finding);
        return true;
    }
    if (entity->failures >= PATIENCE)
        return entity_fail(engine, entity, finding, why);
    if (!entity->record->error && !finding_is(entity->obstacle, finding->kind))
        engine_event(engine, "warn", entity_name(entity), "%s", finding->cause);
    entity_quiesce(engine, entity);
    entity_plan_retry(engine, entity, MILLISECONDS(100));
    finding_entity(finding, entity_name(entity));
    entity_note(engine, &entity->obstacle, finding_severity(finding, SEVERITY_WARNING));
    return true;
}

bool entity_recover(Pipeline *engine, Entity *entity, Finding **why)
{
    entity->failures = 0;
    if (entity->obstacle)
        entity_note(engine, &entity->obstacle, NULL);
    const Finding *error = entity->record->error;
    if (!error)
        return true;
    /* One fix often serves many entities. */
    for (size_t i = 0; i < engine->entities->len; i++) {
        Entity *other = engine_entity(engine, i);
        if (other->retry_at && finding_is(other->record->error, error->kind))
            other->retry_at = 1;
    }
    engine_event(engine, "info", entity_name(entity), _("The problem is gone, and replication goes on."));
    EntityRecord *next = record_copy(entity->record);
    record_set_error(next, NULL);
    return entity_save(engine, entity, next, why);
}

bool entity_advance(Pipeline *engine, Entity *entity, Stage work, Finding **why)
{
    EntityRecord *next = record_copy(entity->record);
    next->partial = next->partial && next->work != STAGE_EMPTYING;
    next->work = work;
    record_set_copied(next, NULL, 0);
    if (work == STAGE_LIVE && next->merging && !next->refilling)
        next->doubt = MAX(next->doubt, VERIFY_LEFTOVERS);
    next->refilling = next->refilling && work != STAGE_LIVE;
    return entity_save(engine, entity, next, why);
}

bool entity_doubt(Pipeline *engine, Entity *entity, VerifyReason doubt, Finding **why)
{
    /* A comparison under way may have passed the rows in question. */
    job_cancel_audit(engine, entity);
    EntityRecord *next = record_copy(entity->record);
    next->doubt = MAX(next->doubt, doubt);
    return entity_save(engine, entity, next, why);
}
