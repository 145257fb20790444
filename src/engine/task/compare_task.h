/* The tasks that compare an entity on both sides, and may then write the keys that differ. */
#ifndef CTSYNC_ENGINE_TASK_COMPARE_TASK_H
#define CTSYNC_ENGINE_TASK_COMPARE_TASK_H
#include "engine/task/task.h"
#include "protocol/report.h"
#include "protocol/request.h"

typedef struct {
    bool dry_run;
    bool fills;              /* the table counts as filled afterwards, so every row must have been visible */
    bool consented;          /* it may delete over a tenth of the table */
    int max_rows_per_second; /* 0 takes the pipeline's cap */
    Request *request;        /* of a repair or a resync; borrowed */

    /* Out. */
    ComparisonReport *report; /* NULL unless the comparison was completed */
    bool copy_instead; /* a mirror deleted the extra rows, and left the rest, which is most, to a copy */
    bool deleted;      /* a resync found no such row */
} CompareTask;

TaskSpec compare_task(TaskKind kind, CompareTask order);
#endif
