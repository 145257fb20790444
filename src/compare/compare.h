/* Compares every value of one entity on both sides, in bounded memory, while both may be written. */
#ifndef CTSYNC_COMPARE_COMPARE_H
#define CTSYNC_COMPARE_COMPARE_H
#include "db/tds/connection.h"
#include "target/mysql/catalog.h"

typedef enum { DIFFERENCE_MISSING, DIFFERENCE_EXTRA, DIFFERENCE_DIFFERENT } DifferenceKind;

typedef struct {
    Source *source; /* from source_connect_reader */
    Target *target;
    const char *pipeline; /* whose saved position tells which keys are in flight; NULL takes none to be */
    const Mapping *mapping;
    const TargetTable *table;
    bool partial;            /* rows that the target lacks are no difference */
    int max_rows_per_second; /* 0 is no cap */
    Cancel *cancel;
    void (*on_progress)(int64_t source_rows, void *data); /* may be NULL; called on the caller's thread */
    void *data;
} CompareJob;

typedef struct Differences Differences;

typedef struct {
    int64_t source_rows, target_rows;
    int64_t missing, extra, different;
    int64_t in_flight; /* unequal, but changed since the applied position */
} Tally;

/* A logical key that is not unique fails with a finding. Any failure may have closed the target's link. */
Differences *compare(const CompareJob *job, Finding **why);
void differences_free(Differences *differences);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Differences, differences_free)

const Tally *differences_tally(const Differences *differences);

/* Streams the rows of keys of one kind, at most 1,000 in a batch. It may be called again. */
bool differences_each(Differences *differences, DifferenceKind kind, RowsFunc on_keys, void *data,
                      Finding **why);

/* { name, missing, extra, different, in_flight, source_rows, target_rows,
 *   samples: [{kind, key, columns}] } with up to 100 samples of each kind. */
json_t *differences_to_json(const Differences *differences);
#endif
