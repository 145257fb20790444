#include "engine/task/task.h"

#include "common/text.h"
#include "engine/apply/rewrite_keys.h"
#include "engine/entity/entity.h"
#include "engine/task/pool.h"
#include "source/sqlserver/read_checks.h"

#include <glib/gi18n.h>

/* Looking a row up by key costs about as much as copying this many. */
#define LOOKUP_COST 10
#define FEW_ROWS 5000

struct Job {
    Pipeline *engine;
    GThread *thread;
    Cancel *cancel;
    JobOrder order;
    char *ddl;
    Config *config;
    EntityConfig *entity;
    Mapping *mapping;
    TargetTable *table;
    bool partial, tracked;
    bool keeps_extra; /* a mirror that only completes a copy */
    JobOutcome outcome;

    /* Under the engine's lock. */
    int64_t rows_compared;
    Rows *keys; /* handed over, and not written yet */
    Absent absent;
    Finding *refusal;
    bool cancelled, finished;
};

static void note_progress(int64_t source_rows, void *data)
{
    Job *job = data;
    if (job->order.request)
        request_progress(job->order.request, job->mapping->entity, source_rows, job->mapping->table->rows);
    LOCKED(job->engine);
    job->rows_compared = source_rows;
}

static bool hand_over(Rows *keys, void *data, Finding **why)
{
    Job *job = data;
    g_mutex_lock(&job->engine->lock);
    job->keys = keys;
    engine_wake(job->engine);
    while (job->keys && !job->cancelled)
        g_cond_wait(&job->engine->wake, &job->engine->lock);
    Finding *refusal = g_steal_pointer(&job->refusal);
    g_mutex_unlock(&job->engine->lock);
    return refusal ? fail(why, refusal) : cancel_check(job->cancel, why);
}

static Finding *finding_consent_needed(const Job *job)
{
    const Tally *tally = &job->outcome.tally;
    const char *entity = job->mapping->entity;
    g_autofree char *extra = text_count(tally->extra), *all = text_count(tally->target_rows);
    Finding *finding =
        finding_new(FINDING_CONSENT_NEEDED,
                    _("Making %s equal would delete %s of the %s rows in the target, which is over a tenth."),
                    entity, extra, all);
    finding_advice(finding, _("Nothing was written. List the rows with repair --dry-run, and continue only "
                              "if they should be deleted."));
    finding_fix_by_mirror(finding, entity);
    if (job->order.kind != JOB_MIRROR) {
        g_autofree char *word = text_shell_word(entity);
        finding_fix(finding, FIX_BY_COMMAND, g_strdup_printf("repair %s --yes", word));
    }
    return finding;
}

static bool hand_over_all(Job *job, Differences *differences, DifferenceKind kind, Finding **why)
{
    job->absent = kind == DIFFERENCE_EXTRA ? ABSENT_DELETE : ABSENT_KEEP;
    return differences_each(differences, kind, hand_over, job, why);
}

static bool write_differences(Job *job, Differences *differences, Finding **why)
{
    const Tally *tally = &job->outcome.tally;
    if (!job->keeps_extra && !job->order.consented && tally->extra * 10 > tally->target_rows)
        return fail(why, finding_consent_needed(job));
    /* Deletes first, since they may free unique values. */
    if (!job->keeps_extra && !hand_over_all(job, differences, DIFFERENCE_EXTRA, why))
        return false;
    int64_t to_write = tally->missing + tally->different;
    job->outcome.copy_instead =
        job->order.kind == JOB_MIRROR && to_write > FEW_ROWS && to_write * LOOKUP_COST > tally->source_rows;
    return job->outcome.copy_instead || (hand_over_all(job, differences, DIFFERENCE_DIFFERENT, why) &&
                                         hand_over_all(job, differences, DIFFERENCE_MISSING, why));
}

static bool compare_and_write(Job *job, Target *target, Finding **why)
{
    g_autoptr(Source) source = source_connect_reader(&job->config->source, "compare", job->cancel, NULL, why);
    /* The next refresh makes up for what one has missed. */
    bool fills_once = job->order.fills && job->order.kind != JOB_REFRESH;
    if (!source || (fills_once && !source_confirm_visible(source, job->entity, job->mapping, why)))
        return false;
    int own = job->order.max_rows_per_second, cap = job->config->max_rows_per_second;
    CompareJob comparison = { .source = source,
                              .target = target,
                              .pipeline = job->tracked ? job->config->name : NULL,
                              .mapping = job->mapping,
                              .table = job->table,
                              .partial = job->partial,
                              .max_rows_per_second = own && cap ? MIN(own, cap) : MAX(own, cap),
                              .cancel = job->cancel,
                              .on_progress = note_progress,
                              .data = job };
    g_autoptr(Differences) differences = compare(&comparison, why);
    if (!differences)
        return false;
    const Tally *tally = differences_tally(differences);
    bool writes = job->order.kind != JOB_AUDIT && !job->order.dry_run;
    bool relied_on = job->order.fills || (writes && tally->extra > 0);
    if (!source_confirm_comparison(source, job->entity, job->mapping, relied_on, why))
        return false;
    job->outcome.tally = *tally;
    job->outcome.report = differences_to_json(differences);
    return !writes || write_differences(job, differences, why);
}

static void perform(Job *job, Finding **why)
{
    g_autoptr(Target) target =
        target_connect(&job->config->target, job->ddl ? "alter" : "compare", job->cancel, why);
    if (target && job->ddl) {
        if (lease_check(&job->engine->lease, target, why))
            target_execute_slow(target, job->ddl, why);
    } else if (target && pool_reserve(job->engine->sources, job->cancel, why)) {
        compare_and_write(job, target, why);
        pool_release(job->engine->sources);
    }
}

static void *run(void *data)
{
    Job *job = data;
    perform(job, &job->outcome.failure);
    LOCKED(job->engine);
    job->finished = true;
    engine_wake(job->engine);
    return NULL;
}

void job_begin(Pipeline *engine, Entity *entity, JobOrder order)
{
    Job *job = g_new(Job, 1);
    *job = (Job){ .engine = engine,
                  .cancel = cancel_new(),
                  .order = order,
                  .ddl = g_strdup(order.ddl),
                  .config = config_ref(engine->config),
                  .entity = entity_config_copy(entity->config),
                  .mapping = entity->mapping ? mapping_ref(entity->mapping) : NULL,
                  .table = entity->table ? target_table_ref(entity->table) : NULL,
                  .partial = entity->record->partial,
                  .tracked = entity_tracked(entity) && !entity->record->halted,
                  .keeps_extra = order.kind == JOB_MIRROR && entity->record->refilling,
                  .outcome = { .kind = order.kind, .began_at = g_get_monotonic_time() } };
    if (order.ddl)
        engine_event(engine, "sql", entity_name(entity), "%s", order.ddl);
    LOCKED(engine);
    entity->job = job;
    job->thread = g_thread_new("job", run, job);
}

void job_serve(Pipeline *engine, Entity *entity)
{
    Job *job = entity->job;
    g_mutex_lock(&engine->lock);
    Rows *keys = job->keys;
    g_mutex_unlock(&engine->lock);
    if (!keys)
        return;
    Finding *refusal = NULL;
    rewrite_keys(engine, entity, keys, job->absent, NULL, &refusal);
    LOCKED(engine);
    job->refusal = refusal;
    g_clear_pointer(&job->keys, rows_free);
    g_cond_broadcast(&engine->wake);
}

void job_outcome_clear(JobOutcome *outcome)
{
    finding_free(outcome->failure);
    json_decref(outcome->report);
}

static JobOutcome end(Pipeline *engine, Entity *entity)
{
    g_mutex_lock(&engine->lock);
    Job *job = g_steal_pointer(&entity->job);
    job->cancelled = true;
    g_cond_broadcast(&engine->wake);
    g_mutex_unlock(&engine->lock);
    g_thread_join(job->thread);

    JobOutcome outcome = job->outcome;
    rows_free(job->keys);
    finding_free(job->refusal);
    cancel_unref(job->cancel);
    g_free(job->ddl);
    config_unref(job->config);
    entity_config_free(job->entity);
    mapping_unref(job->mapping);
    target_table_unref(job->table);
    g_free(job);
    return outcome;
}

bool job_collect(Pipeline *engine, Entity *entity, JobOutcome *outcome)
{
    g_mutex_lock(&engine->lock);
    bool finished = entity->job->finished;
    g_mutex_unlock(&engine->lock);
    if (finished)
        *outcome = end(engine, entity);
    return finished;
}

void job_cancel(Pipeline *engine, Entity *entity)
{
    if (!entity->job)
        return;
    cancel_request(entity->job->cancel);
    JobOutcome unwanted = end(engine, entity);
    job_outcome_clear(&unwanted);
}

void job_cancel_audit(Pipeline *engine, Entity *entity)
{
    if (entity->job && job_kind(entity->job) == JOB_AUDIT)
        job_cancel(engine, entity);
}

JobKind job_kind(const Job *job)
{
    return job->order.kind;
}

int64_t job_rows_compared(const Job *job)
{
    return job->rows_compared;
}
