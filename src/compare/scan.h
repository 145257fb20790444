/* Reads every row of an entity on both sides at once, and keeps each one's key and digest. */
#ifndef CTSYNC_COMPARE_SCAN_H
#define CTSYNC_COMPARE_SCAN_H
#include "compare/buckets.h"
#include "compare/compare.h"
#include "target/mysql/column_map.h"

/* Fills two sides for matching, and counts their rows in the tally. */
bool scan_both_sides(const CompareJob *job, const ColumnMap *map, Buckets *source, Buckets *target,
                     Tally *tally, Finding **why);

/* Whether a read that failed with *said is worth another try. If so it waits a little, and clears *said. */
bool scan_retry(const CompareJob *job, int *tries, Finding **said);
#endif
