/* Reads every row of an entity on both sides at once, and keeps each one's key and digest. */
#ifndef CTSYNC_ENGINE_COMPARE_SCAN_H
#define CTSYNC_ENGINE_COMPARE_SCAN_H
#include "engine/compare/buckets.h"
#include "engine/compare/compare.h"
#include "target/binding.h"

/* Fills two sides for matching, and counts their rows in the tally. */
bool scan_both_sides(const CompareJob *job, const Binding *binding, Buckets *source, Buckets *target,
                     Tally *tally, Finding **why);

/* Whether a read that failed with *said is worth another try. If so it waits a little, and clears *said. */
bool scan_retry(const CompareJob *job, int *tries, Finding **said);
#endif
