#include "engine/task/scheduler.h"

#include "common/text.h"
#include "engine/copy/copier.h"
#include "engine/entity/entity.h"
#include "engine/task/task.h"
#include "source/sqlserver/ct/validate.h"
#include "target/mysql/ddl.h"

#include <glib/gi18n.h>

#define BACKGROUND_ROWS_PER_SECOND 20000

static Stage after_copy(const Entity *entity)
{
    return entity->config->copy_indexes ? STAGE_INDEXING : STAGE_CATCHING_UP;
}

static bool tend_copy(Pipeline *engine, Entity *entity, Finding **why)
{
    g_mutex_lock(&engine->lock);
    CopyProgress progress = copy_progress(entity->copy);
    Finding *failure = finding_copy(progress.failure);
    g_mutex_unlock(&engine->lock);
    if (progress.rows > progress.rows_before)
        engine->copied_at = g_get_monotonic_time();
    if (failure)
        return entity_stumble(engine, entity, failure, why);
    if ((progress.finished || progress.rows > progress.rows_before) && !entity_recover(engine, entity, why))
        return false;
    if (!progress.finished)
        return true;
    copier_end(engine->copier, entity);
    g_autofree char *rows = text_count(progress.rows);
    engine_event(engine, "info", entity_name(entity),
                 ngettext("%s row was copied.", "%s rows were copied.", progress.rows), rows);
    if (!progress.in_doubt)
        return entity_advance(engine, entity, after_copy(entity), why);
    engine_event(engine, "info", entity_name(entity),
                 _("The table has more rows than that, so a comparison completes the copy."));
    EntityRecord *next = record_copy(entity->record);
    record_plan_refill(next);
    return entity_save(engine, entity, next, why);
}

static char *describe_tally(const Tally *tally)
{
    return g_strdup_printf(_("Rows missing: %lld, extra: %lld, different: %lld."), (long long)tally->missing,
                           (long long)tally->extra, (long long)tally->different);
}

/* Why the entity has to stop over what a comparison found, or NULL. */
static Finding *finding_for_doubt(const EntityRecord *record, const Tally *tally)
{
    const char *name = record->entity;
    if (record->doubt == VERIFY_SOURCE_RESET)
        return finding_silent_reset(name, &record->position);
    if (record->doubt == VERIFY_TARGET_CHANGED)
        return finding_fix_by_repair(
            finding_new(FINDING_TARGET_CHANGED,
                        _("The target table of %s was altered, emptied or replaced, and no longer equals "
                          "the source."),
                        name),
            name);
    if (record->doubt == VERIFY_LOADED && tally->missing > 0)
        return finding_fix_by_repair(
            finding_new(FINDING_TARGET_INCOMPLETE,
                        _("%s started from initial_version, but its target table lacks some of the rows."),
                        name),
            name);
    return NULL;
}

static bool settle_doubt(Pipeline *engine, Entity *entity, const Tally *tally, Finding **why)
{
    const EntityRecord *record = entity->record;
    bool counts_leftovers = record->doubt == VERIFY_LEFTOVERS;
    int64_t leftovers = counts_leftovers ? tally->extra : MIN(record->leftovers, tally->extra);
    int64_t differences = tally->missing + tally->different + tally->extra - leftovers;
    Finding *stop = differences > 0 ? finding_for_doubt(record, tally) : NULL;
    g_autofree char *evidence = describe_tally(tally);
    if (stop)
        return entity_halt(engine, entity, finding_evidence(stop, evidence), why);

    EntityRecord *next = record_copy(record);
    next->doubt = VERIFY_NONE;
    next->leftovers = leftovers;
    next->differences = differences;
    next->verified_at = time(NULL);
    g_autoptr(Finding) differing = record->differences ? NULL : finding_differing(next);
    g_autoptr(Finding) kept = counts_leftovers ? finding_leftovers(next) : NULL;
    if (differing)
        engine_event(engine, "warn", record->entity, "%s %s", differing->cause, evidence);
    if (kept)
        engine_event(engine, "warn", record->entity, "%s", kept->cause);
    return entity_save(engine, entity, next, why);
}

static bool finish_mirror(Pipeline *engine, Entity *entity, const JobOutcome *outcome, Finding **why)
{
    g_autofree char *tally = describe_tally(&outcome->tally);
    engine_event(engine, "info", entity_name(entity), _("The mirror has compared both sides. %s"), tally);
    EntityRecord *next = record_copy(entity->record);
    next->work = outcome->copy_instead ? STAGE_COPYING : after_copy(entity);
    next->merging = next->merging && next->refilling;
    next->leftovers = next->merging ? outcome->tally.extra : 0;
    next->differences = 0;
    next->refilling = outcome->copy_instead;
    /* A doubt stays: it may have come up after the mirror had passed the rows in question. */
    return entity_save(engine, entity, next, why);
}

static bool tend_job(Pipeline *engine, Entity *entity, Finding **why)
{
    job_serve(engine, entity);
    g_auto(JobOutcome) outcome = { 0 };
    if (job_kind(entity->job) == JOB_REPAIR || !job_collect(engine, entity, &outcome))
        return true;
    /* A background verify that failed waits for its next turn, rather than scanning again at once. */
    if (outcome.failure && outcome.kind == JOB_AUDIT && !entity->config->key)
        entity->compared_at = g_get_monotonic_time();
    /* Looking again would only propose the same statement. */
    if (outcome.failure && outcome.kind == JOB_DDL && outcome.failure->remedy == REMEDY_FIX)
        return entity_fail(engine, entity, g_steal_pointer(&outcome.failure), why);
    if (outcome.failure)
        return entity_stumble(engine, entity, g_steal_pointer(&outcome.failure), why);
    if (outcome.kind == JOB_DDL) {
        bool indexed = entity->ready;
        entity->own_ddl = true;
        entity_unsettle(engine, entity);
        return !indexed || entity_advance(engine, entity, STAGE_CATCHING_UP, why);
    }
    entity->compared_at = outcome.began_at;
    if (outcome.kind == JOB_AUDIT)
        return entity_recover(engine, entity, why) && settle_doubt(engine, entity, &outcome.tally, why);
    if (outcome.kind == JOB_MIRROR)
        return entity_recover(engine, entity, why) && finish_mirror(engine, entity, &outcome, why);

    g_mutex_lock(&engine->lock);
    EntityRecord *record = entity->record;
    record->inserts += outcome.tally.missing;
    record->updates += outcome.tally.different;
    record->deletes += outcome.tally.extra;
    record->current_at = time(NULL) - (g_get_monotonic_time() - outcome.began_at) / G_USEC_PER_SEC;
    record->doubt = VERIFY_NONE;
    g_mutex_unlock(&engine->lock);
    return entity_recover(engine, entity, why);
}

static bool elapsed(int64_t since, int seconds)
{
    return since == 0 || g_get_monotonic_time() - since > SECONDS(seconds);
}

static void begin_comparison(Pipeline *engine, Entity *entity, size_t jobs)
{
    const EntityRecord *record = entity->record;
    int background = engine->mode == MODE_FOLLOW ? engine->config->background_verify_seconds : 0;
    if (record->work == STAGE_MIRRORING)
        job_begin(engine, entity,
                  (JobOrder){ .kind = JOB_MIRROR, .fills = true, .consented = record->consented });
    else if (record->doubt == VERIFY_LEFTOVERS || (record->doubt != VERIFY_NONE && !entity->config->key))
        job_begin(engine, entity, (JobOrder){ .kind = JOB_AUDIT, .fills = record->doubt == VERIFY_LOADED });
    else if (entity->config->key && (record->doubt != VERIFY_NONE || record->error || entity->obstacle ||
                                     entity->compared_at < engine->refresh_since ||
                                     elapsed(entity->compared_at, entity->config->refresh_seconds)))
        job_begin(engine, entity, (JobOrder){ .kind = JOB_REFRESH, .fills = true });
    else if (!entity->config->key && background && jobs == 0 &&
             time(NULL) - record->verified_at >= background && elapsed(entity->compared_at, background))
        job_begin(engine, entity,
                  (JobOrder){ .kind = JOB_AUDIT, .max_rows_per_second = BACKGROUND_ROWS_PER_SECOND });
}

static bool begin_work(Pipeline *engine, Entity *entity, size_t jobs, Finding **why)
{
    Stage work = entity->record->work;
    if (work == STAGE_COPYING) {
        copier_begin(engine->copier, entity);
    } else if (work == STAGE_INDEXING) {
        g_autofree char *sql =
            ddl_add_indexes(entity->mapping, entity->table, target_info(engine->target)->database);
        if (!sql)
            return entity_advance(engine, entity, STAGE_CATCHING_UP, why);
        if (jobs < (size_t)engine->config->max_concurrent_copies)
            job_begin(engine, entity, (JobOrder){ .kind = JOB_DDL, .ddl = sql });
    } else if (work == STAGE_CATCHING_UP && entity->config->key) {
        /* The copy could not tell whether the key is unique; the first refresh does. */
        entity->compared_at = 0;
        return entity_advance(engine, entity, STAGE_LIVE, why);
    } else if (work == STAGE_CATCHING_UP && !entity_tracked(entity)) {
        entity_unsettle(engine, entity);
    }
    return true;
}

static bool is_free(const Pipeline *engine, const Entity *entity)
{
    return !entity->copy && !entity->job && entity_runs(engine, entity) && !entity_on_probation(entity);
}

/* In turns, since a table whose comparison outlasts its interval is due again at once. */
static void begin_comparisons(Pipeline *engine, size_t jobs)
{
    size_t count = engine->entities->len, first = engine->next_comparison;
    for (size_t i = first; i < first + count && jobs < (size_t)engine->config->max_concurrent_copies; i++) {
        Entity *entity = engine_entity(engine, i % count);
        Stage work = entity->record->work;
        if (!is_free(engine, entity) || (work != STAGE_LIVE && work != STAGE_MIRRORING))
            continue;
        begin_comparison(engine, entity, jobs);
        if (entity->job) {
            jobs++;
            engine->next_comparison = (i + 1) % count;
        }
    }
}

bool tend_entities(Pipeline *engine, Finding **why)
{
    size_t jobs = 0;
    for (size_t i = 0; i < engine->entities->len; i++) {
        Entity *entity = engine_entity(engine, i);
        if ((entity->copy && !tend_copy(engine, entity, why)) ||
            (entity->job && !tend_job(engine, entity, why)))
            return false;
        jobs += entity->job != NULL;
    }
    for (size_t i = 0; i < engine->entities->len; i++) {
        Entity *entity = engine_entity(engine, i);
        /* One step may lead straight to the next. */
        for (Stage before = (Stage)-1; before != entity->record->work;) {
            before = entity->record->work;
            if (!is_free(engine, entity))
                break;
            if (!begin_work(engine, entity, jobs, why))
                return false;
            jobs += entity->job != NULL;
        }
    }
    begin_comparisons(engine, jobs);
    copier_trim(engine->copier);
    return true;
}
