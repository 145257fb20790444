/* Tells real differences from changes that are still on their way to the target. */
#ifndef CTSYNC_COMPARE_RECHECK_H
#define CTSYNC_COMPARE_RECHECK_H
#include "compare/comparison.h"
#include "protocol/report.h"

typedef struct Recheck Recheck;

/* Notes the applied position, so it comes before the scan. Borrows its arguments. */
Recheck *recheck_new(const Comparison *job, Finding **why);
void recheck_free(Recheck *recheck); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recheck, recheck_free)

/* After the scan: learns which keys have changed since that position. */
bool recheck_prepare(Recheck *recheck, Finding **why);

/* False where the key has stood still throughout, so that what the scan saw is final. */
bool recheck_is_needed(const Recheck *recheck, const Rows *keys, size_t row);

typedef struct {
    bool unequal, in_flight;
    DifferenceKind kind; /* when unequal */
} Verdict;

/* Reads these keys again on both sides, and gives one verdict for each. */
bool recheck_keys(Recheck *recheck, const Rows *keys, Verdict *verdicts, Finding **why);

/* Lists in each key's sample the fields that differ now. */
bool recheck_name_fields(Recheck *recheck, const Rows *keys, DifferenceSample **samples, Finding **why);
#endif
