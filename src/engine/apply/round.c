#include "engine/apply/round.h"

#include "engine/apply/applier.h"
#include "engine/copy/copier.h"
#include "engine/entity/entity.h"
#include "engine/task/task.h"

#include <glib/gi18n.h>

/* How often a copy makes way for its table's changes, which keeps its position from expiring. */
#define COPY_ROUND_INTERVAL SECONDS(5)
#define ATTEMPTS 3
/* While many small tables are being copied, those that are done become Active in groups. */
#define PROMOTION_INTERVAL SECONDS(2)

static bool behind(const Pipeline *engine, const Entity *entity)
{
    return entity->record->position.version != engine->clock.version;
}

/* A position above the clock means a restore, which the sweep must get to see. */
static bool takes_rounds(const Pipeline *engine, const Entity *entity)
{
    return entity_runs(engine, entity) && entity_tracked(entity) &&
           entity->record->position.version <= engine->clock.version;
}

/* Asking closes a copy's gate, so that it is due as soon as its chunks have drained. */
static bool is_due(Pipeline *engine, Entity *entity)
{
    const EntityRecord *record = entity->record;
    if (!takes_rounds(engine, entity))
        return false;
    if (entity_on_probation(entity))
        return true;
    if (record->work == STAGE_CATCHING_UP)
        return !copier_busy(engine->copier) ||
               g_get_monotonic_time() - engine->promoted_at > PROMOTION_INTERVAL;
    if (record->work == STAGE_LIVE || record->work == STAGE_MIRRORING)
        return behind(engine, entity);
    return behind(engine, entity) && g_get_monotonic_time() - entity->round_at > COPY_ROUND_INTERVAL &&
           (!entity->copy || copier_close_gate(engine->copier, entity));
}

bool rounds_wanted(Pipeline *engine)
{
    for (size_t i = 0; i < engine->entities->len; i++)
        if (is_due(engine, engine_entity(engine, i)))
            return true;
    return false;
}

/* Whether the pipeline's version may stand for this entity's own. */
static bool in_step(const Pipeline *engine, const Entity *entity)
{
    return takes_rounds(engine, entity) && entity->record->work == STAGE_LIVE && !entity_on_probation(entity);
}

static bool has_changes(const Share *share)
{
    return share->counts.inserts + share->counts.updates + share->counts.deletes > 0;
}

/* The copy shares the record's strings, and only its position and counters are used. */
static EntityRecord advanced(const Pipeline *engine, const Share *share)
{
    EntityRecord next = *share->entity->record;
    next.position.version = engine->clock.version;
    next.current_at = engine->clock_at;
    next.inserts += share->counts.inserts;
    next.updates += share->counts.updates;
    next.deletes += share->counts.deletes;
    next.applied_at = has_changes(share) ? time(NULL) : next.applied_at;
    return next;
}

/* Saves what the round leads to, and commits. Quiet entities cost nothing here: they follow the pipeline's
 * version, and one that stays behind stops following in the same transaction. */
static bool commit_positions(Pipeline *engine, const Share *shares, size_t count, Finding **why)
{
    Target *target = engine->target;
    size_t total = engine->entities->len;
    g_autofree bool *follows = g_new(bool, total);
    const Share *share = shares;
    for (size_t i = 0; i < total; i++) {
        const Entity *entity = engine_entity(engine, i);
        bool takes_part = share < shares + count && share->entity == entity;
        EntityRecord next = takes_part ? advanced(engine, share) : *entity->record;
        next.follows = follows[i] = in_step(engine, entity) && next.position.version == engine->clock.version;
        bool differs =
            next.follows != entity->record->follows || (takes_part && (has_changes(share) || !next.follows));
        if (differs && !state_save_position(target, engine->name, &next, why))
            return false;
        share += takes_part;
    }
    if (!state_save_version(target, engine->name, engine->clock.version, engine->clock_at, why) ||
        !lease_commit(&engine->lease, target, why))
        return false;
    engine->saved_at = g_get_monotonic_time();
    LOCKED(engine);
    for (size_t i = 0; i < total; i++)
        engine_entity(engine, i)->record->follows = follows[i];
    return true;
}

bool rounds_save_positions(Pipeline *engine, Finding **why)
{
    if (target_begin(engine->target, why) && commit_positions(engine, NULL, 0, why))
        return true;
    target_rollback(engine->target);
    return false;
}

static bool conclude(Pipeline *engine, Entity *entity, Finding **why)
{
    entity->proven = true;
    entity->round_at = g_get_monotonic_time();
    if (entity->copy)
        copier_open_gate(engine->copier, entity);
    Stage work = entity->record->work;
    if (work != STAGE_LIVE && work != STAGE_CATCHING_UP)
        return true;
    /* With a doubt, it may be the comparison that fails, and only its success says otherwise. */
    bool compares = work == STAGE_LIVE && entity->record->doubt != VERIFY_NONE;
    if (!compares && !entity_recover(engine, entity, why))
        return false;
    if (work == STAGE_LIVE)
        return true;
    engine->promoted_at = entity->round_at;
    engine_event(engine, "info", entity_name(entity),
                 _("It is up to date at version %lld, and follows changes."),
                 (long long)engine->clock.version);
    return entity_advance(engine, entity, STAGE_LIVE, why);
}

static void mark_round(Pipeline *engine, const Share *shares, size_t count, bool running)
{
    LOCKED(engine);
    engine->round_started = running ? g_get_monotonic_time() : 0;
    engine->catching_up = false;
    for (size_t i = 0; i < count; i++)
        shares[i].entity->in_round = running;
}

static bool save_doubts(Pipeline *engine, const Share *shares, size_t count, Finding **why)
{
    for (size_t i = 0; i < count; i++) {
        if (!shares[i].doubtful)
            continue;
        EntityRecord *record = shares[i].entity->record;
        job_cancel_audit(engine, shares[i].entity);
        g_mutex_lock(&engine->lock);
        record->doubt = VERIFY_SOURCE_RESET;
        g_mutex_unlock(&engine->lock);
        if (!state_save(engine->target, engine->name, record, why))
            return false;
    }
    return true;
}

/* On failure, *culprit is the share to blame, if there is one. */
static bool attempt(Pipeline *engine, Share *shares, size_t count, Share **culprit, Finding **why)
{
    mark_round(engine, shares, count, true);
    bool wrote = false, done = apply_changes(engine, shares, count, &wrote, culprit, why);
    engine->wrote_at = wrote ? g_get_monotonic_time() : engine->wrote_at;
    bool must_save = wrote;
    for (size_t i = 0; i < count; i++)
        must_save = must_save || shares[i].doubtful || shares[i].entity->record->work != STAGE_LIVE;
    if (done && must_save)
        done = (wrote || target_begin(engine->target, why)) && save_doubts(engine, shares, count, why) &&
               commit_positions(engine, shares, count, why);
    if (!done)
        target_rollback(engine->target);
    g_mutex_lock(&engine->lock);
    for (size_t i = 0; done && i < count; i++)
        *shares[i].entity->record = advanced(engine, &shares[i]);
    g_mutex_unlock(&engine->lock);
    mark_round(engine, shares, count, false);
    return done;
}

/* The entities stand in the pipeline's order. */
static bool run_round(Pipeline *engine, GPtrArray *entities, Finding **why)
{
    for (int attempts = 1; entities->len > 0; attempts++) {
        g_autofree Share *shares = g_new0(Share, entities->len);
        for (size_t i = 0; i < entities->len; i++)
            shares[i].entity = entities->pdata[i];
        Share *culprit = NULL;
        g_autoptr(Finding) failure = NULL;
        int64_t began_at = g_get_monotonic_time();
        if (attempt(engine, shares, entities->len, &culprit, &failure))
            break;
        /* A quick failure, such as a deadlock, is no reason to let the tables drift apart. */
        bool quick = g_get_monotonic_time() - began_at < MILLISECONDS(900);
        if (failure->remedy == REMEDY_RETRY && (quick || !culprit) && attempts < ATTEMPTS)
            continue;
        if (!culprit)
            return fail(why, g_steal_pointer(&failure));
        g_ptr_array_remove(entities, culprit->entity);
        if (!entity_stumble(engine, culprit->entity, g_steal_pointer(&failure), why))
            return false;
        /* Nor is an ALTER that may prove harmless: the others wait for the look that tells. */
        if (culprit->entity->stale)
            return true;
    }
    for (size_t i = 0; i < entities->len; i++)
        if (!conclude(engine, entities->pdata[i], why))
            return false;
    return true;
}

bool rounds_run(Pipeline *engine, Finding **why)
{
    g_autoptr(GPtrArray) together = g_ptr_array_new();
    Entity *doubted = NULL;
    bool any_due = false;
    for (size_t i = 0; i < engine->entities->len; i++) {
        Entity *entity = engine_entity(engine, i);
        bool due = is_due(engine, entity), apart = entity_on_probation(entity);
        if (due && apart && !doubted)
            doubted = entity;
        /* The snapshot may be newer than the clock, so all that are in step take part in any round. */
        if (!apart && (due || in_step(engine, entity)))
            g_ptr_array_add(together, entity);
        any_due = any_due || (due && !apart);
    }
    if (any_due && !run_round(engine, together, why))
        return false;
    /* One that failed before goes alone, so that failing again rolls back nobody else. */
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    if (doubted)
        g_ptr_array_add(alone, doubted);
    if (!run_round(engine, alone, why))
        return false;

    LOCKED(engine);
    for (size_t i = 0; i < engine->entities->len; i++) {
        Entity *entity = engine_entity(engine, i);
        if (entity_tracked(entity) && !entity->record->halted && !behind(engine, entity))
            entity->record->current_at = engine->clock_at;
    }
    return true;
}
