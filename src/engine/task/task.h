/* Long work on one entity, on a thread and connections of its own: a comparison, or slow DDL.
 * A job writes no rows itself; it hands keys to the engine's thread, which calls all of these. */
#ifndef CTSYNC_ENGINE_TASK_TASK_H
#define CTSYNC_ENGINE_TASK_TASK_H
#include "compare/compare.h"
#include "engine/context.h"

typedef enum {
    JOB_AUDIT,   /* compares, to settle a doubt or as the background verify */
    JOB_MIRROR,  /* these three also write the differences */
    JOB_REFRESH, /* of an entity with a logical key */
    JOB_REPAIR,
    JOB_DDL,
} JobKind;

typedef struct {
    JobKind kind;
    bool dry_run;
    bool fills;              /* the table counts as filled afterwards, so every row must have been visible */
    bool consented;          /* it may delete over a tenth of the table */
    int max_rows_per_second; /* 0 takes the pipeline's cap */
    const char *ddl;
    Request *request; /* gets the progress; borrowed */
} JobOrder;

typedef struct {
    JobKind kind;
    int64_t began_at;
    Finding *failure;
    Tally tally;
    json_t *report;    /* NULL unless the comparison was completed */
    bool copy_instead; /* a mirror deleted the extra rows, and left the rest, which is most, to a copy */
} JobOutcome;

void job_begin(Pipeline *engine, Entity *entity, JobOrder order);

/* Writes the keys that the job has handed over, if any. */
void job_serve(Pipeline *engine, Entity *entity);

/* Ends the job and returns true, if it has finished. */
bool job_collect(Pipeline *engine, Entity *entity, JobOutcome *outcome);
void job_outcome_clear(JobOutcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobOutcome, job_outcome_clear)

void job_cancel(Pipeline *engine, Entity *entity); /* accepts an entity without one */
void job_cancel_audit(Pipeline *engine, Entity *entity);

JobKind job_kind(const Job *job);
int64_t job_rows_compared(const Job *job); /* under the engine's lock */
#endif
