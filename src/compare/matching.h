/* Pairs the keys of two sides in bounded memory, without any order that the servers would have to share. */
#ifndef CTSYNC_COMPARE_MATCHING_H
#define CTSYNC_COMPARE_MATCHING_H
#include "common/cancel.h"
#include "compare/buckets.h"
#include "model/mapping.h"
#include "protocol/report.h"

Buckets *matching_side_new(void);
bool matching_add_rows(Buckets *side, const Mapping *mapping, const Rows *rows, Finding **why);

typedef bool (*MismatchFunc)(DifferenceKind kind, const KeyDigest *entry, void *data, Finding **why);

/* Reports each key that only one side has, or whose digests differ. */
bool matching_run(const Buckets *source, const Buckets *target, Cancel *cancel, MismatchFunc on_mismatch,
                  void *data, Finding **why);
#endif
