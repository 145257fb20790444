#include "engine/tend.h"

#include "checks/position.h"
#include "engine/copier.h"
#include "engine/entity.h"
#include "engine/job.h"
#include "model/text.h"
#include "target/ddl.h"

#include <glib/gi18n.h>

#define BACKGROUND_ROWS_PER_SECOND 20000

static Work after_copy(const Entity *entity)
{
    return entity->config->copy_indexes ? WORK_INDEX : WORK_CATCH_UP;
}

static bool tend_copy(Engine *engine, Entity *entity, Finding **why)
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
    return entity_advance(engine, entity, after_copy(entity), why);
}

static char *describe_tally(const Tally *tally)
{
    return g_strdup_printf(_("Rows missing: %lld, extra: %lld, different: %lld."), (long long)tally->missing,
                           (long long)tally->extra, (long long)tally->different);
}

static Finding *finding_differences(const Entity *entity, const Tally *tally)
{
    const char *name = entity_name(entity);
    g_autofree char *evidence = describe_tally(tally), *word = text_shell_word(name);
    if (entity->record->doubt == DOUBT_SOURCE_RESET)
        return finding_evidence(finding_silent_reset(name, &entity->record->position), evidence);
    Finding *finding =
        entity->record->doubt == DOUBT_TARGET_CHANGED
            ? finding_new("target-changed",
                          _("The target table of %s was altered, emptied or replaced, and no longer equals "
                            "the source."),
                          name)
            : finding_new("replica-differs",
                          _("The background verify found that %s differs from the source."), name);
    finding_advice(finding, _("A repair writes only the rows that differ."));
    finding_fix(finding, FIX_BY_COMMAND, g_strdup_printf("repair %s", word));
    return finding_evidence(finding_entity(finding, name), evidence);
}

static bool settle_doubt(Engine *engine, Entity *entity, const Tally *tally, Finding **why)
{
    const Record *record = entity->record;
    bool counts_leftovers = record->doubt == DOUBT_LEFTOVERS;
    int64_t kept = counts_leftovers ? tally->extra : record->leftovers;
    bool differs = tally->missing + tally->different > 0 || tally->extra > kept;
    if (differs && record->doubt > DOUBT_LEFTOVERS)
        return entity_halt(engine, entity, finding_differences(entity, tally), why);

    Finding *differing =
        differs ? finding_severity(finding_differences(entity, tally), SEVERITY_WARNING) : NULL;
    if (differing && !entity->differing)
        engine_event(engine, "warn", record->entity, "%s", differing->cause);
    entity_note(engine, &entity->differing, differing);
    if (record->doubt == DOUBT_NONE)
        return true;
    Record *next = record_copy(record);
    next->doubt = DOUBT_NONE;
    next->leftovers = MIN(kept, tally->extra);
    g_autoptr(Finding) leftovers = counts_leftovers ? finding_leftovers(next) : NULL;
    if (leftovers)
        engine_event(engine, "warn", record->entity, "%s", leftovers->cause);
    return entity_save(engine, entity, next, why);
}

static bool finish_mirror(Engine *engine, Entity *entity, const JobOutcome *outcome, Finding **why)
{
    g_autofree char *tally = describe_tally(&outcome->tally);
    engine_event(engine, "info", entity_name(entity), _("The mirror has compared both sides. %s"), tally);
    Record *next = record_copy(entity->record);
    next->work = outcome->copy_instead ? WORK_COPY : after_copy(entity);
    next->refilling = outcome->copy_instead;
    next->merging = false;
    next->leftovers = 0;
    /* A doubt stays: it may have come up after the mirror had passed the rows in question. */
    return entity_save(engine, entity, next, why);
}

static bool tend_job(Engine *engine, Entity *entity, Finding **why)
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
        return !indexed || entity_advance(engine, entity, WORK_CATCH_UP, why);
    }
    entity->compared_at = outcome.began_at;
    if (outcome.kind == JOB_AUDIT)
        return entity_recover(engine, entity, why) && settle_doubt(engine, entity, &outcome.tally, why);
    if (outcome.kind == JOB_MIRROR)
        return entity_recover(engine, entity, why) && finish_mirror(engine, entity, &outcome, why);

    g_mutex_lock(&engine->lock);
    Record *record = entity->record;
    record->inserts += outcome.tally.missing;
    record->updates += outcome.tally.different;
    record->deletes += outcome.tally.extra;
    record->current_at = time(NULL) - (g_get_monotonic_time() - outcome.began_at) / G_USEC_PER_SEC;
    record->doubt = DOUBT_NONE;
    g_mutex_unlock(&engine->lock);
    return entity_recover(engine, entity, why);
}

static bool elapsed(int64_t since, int seconds)
{
    return since == 0 || g_get_monotonic_time() - since > SECONDS(seconds);
}

static void begin_comparison(Engine *engine, Entity *entity, size_t jobs)
{
    const Record *record = entity->record;
    int background = engine->mode == ENGINE_FOLLOW ? engine->config->background_verify_seconds : 0;
    if (record->work == WORK_MIRROR)
        job_begin(engine, entity, (JobOrder){ .kind = JOB_MIRROR, .consented = record->consented });
    else if (record->doubt == DOUBT_LEFTOVERS || (record->doubt != DOUBT_NONE && !entity->config->key))
        job_begin(engine, entity, (JobOrder){ .kind = JOB_AUDIT });
    else if (entity->config->key && (record->doubt != DOUBT_NONE || record->error || entity->obstacle ||
                                     entity->compared_at < engine->refresh_since ||
                                     elapsed(entity->compared_at, entity->config->refresh_seconds)))
        job_begin(engine, entity, (JobOrder){ .kind = JOB_REFRESH });
    else if (!entity->config->key && background && jobs == 0 &&
             elapsed(MAX(entity->compared_at, engine->began_at), background))
        job_begin(engine, entity,
                  (JobOrder){ .kind = JOB_AUDIT, .max_rows_per_second = BACKGROUND_ROWS_PER_SECOND });
}

static bool begin_work(Engine *engine, Entity *entity, size_t jobs, Finding **why)
{
    Work work = entity->record->work;
    if (work == WORK_COPY) {
        copier_begin(engine->copier, entity);
    } else if (work == WORK_INDEX) {
        g_autofree char *sql =
            ddl_add_indexes(entity->mapping, entity->table, target_info(engine->target)->database);
        if (!sql)
            return entity_advance(engine, entity, WORK_CATCH_UP, why);
        if (jobs < (size_t)engine->config->max_concurrent_copies)
            job_begin(engine, entity, (JobOrder){ .kind = JOB_DDL, .ddl = sql });
    } else if (work == WORK_CATCH_UP && entity->config->key) {
        /* The copy could not tell whether the key is unique; the first refresh does. */
        entity->compared_at = 0;
        return entity_advance(engine, entity, WORK_NONE, why);
    } else if (work == WORK_CATCH_UP && !entity_tracked(entity)) {
        entity_unsettle(engine, entity);
    } else if (work != WORK_CATCH_UP && jobs < (size_t)engine->config->max_concurrent_copies) {
        begin_comparison(engine, entity, jobs);
    }
    return true;
}

bool tend_entities(Engine *engine, Finding **why)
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
        for (Work before = (Work)-1; before != entity->record->work;) {
            before = entity->record->work;
            if (entity->copy || entity->job || !entity_runs(engine, entity) || entity_on_probation(entity))
                break;
            if (!begin_work(engine, entity, jobs, why))
                return false;
            jobs += entity->job != NULL;
        }
    }
    copier_trim(engine->copier);
    return true;
}
