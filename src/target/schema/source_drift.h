/* What happened to the source and the configuration since the layout was saved. */
#ifndef CTSYNC_TARGET_SCHEMA_SOURCE_DRIFT_H
#define CTSYNC_TARGET_SCHEMA_SOURCE_DRIFT_H
#include "target/schema/diff.h"

typedef enum {
    REWRITE_NONE,
    REWRITE_BACKFILL, /* the rows in the target must be written again */
    REWRITE_MIRROR,   /* which rows belong there has changed, as with another filter */
} Rewrite;

void diff_changes(SchemaDiff *diff);
Rewrite diff_rewrites(const SchemaDiff *diff);
#endif
