/* The type table: which MySQL type a column gets, and what another type would do to its values. */
#ifndef CTSYNC_TARGET_MYSQL_TYPES_H
#define CTSYNC_TARGET_MYSQL_TYPES_H
#include "model/source_type.h"
#include "target/dialect.h"
#include "target/mysql/column_type.h"

#define MYSQL_MAX_SCALE 30 /* MariaDB takes 38 */

bool part_is_companion_of(Part part, const SourceType *type);

/* The lossless default, without a collation unless it is ASCII. */
TargetType type_default(const SourceType *type, Part part);

/* How the visible column fits; its companions hold the rest. */
Fit type_fit(const SourceType *from, const TargetType *to);

/* As in Dialect. */
char *type_proposal(const Column *column);
const char *type_note(const Column *column);
Fit type_judge(const Column *column, const char *type, char **how);
#endif
