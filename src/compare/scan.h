/* Reads every row of an entity on both sides at once, and keeps each one's key and digest. */
#ifndef CTSYNC_COMPARE_SCAN_H
#define CTSYNC_COMPARE_SCAN_H
#include "compare/buckets.h"
#include "compare/comparison.h"
#include "protocol/report.h"

/* Fills two sides for matching, and counts their rows in the report. */
bool scan_both_sides(Comparison *job, Buckets *source, Buckets *target, ComparisonReport *report,
                     Finding **why);

/* Whether a read that failed with *said is worth another try. If so it waits a little, and clears *said. */
bool scan_retry(const Comparison *job, int *tries, Finding **said);
#endif
