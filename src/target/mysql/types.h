/* The type table: which MySQL type a column gets, and what another type would do to its values. */
#ifndef CTSYNC_TARGET_MYSQL_TYPES_H
#define CTSYNC_TARGET_MYSQL_TYPES_H
#include "model/source_type.h"
#include "target/mysql/column_type.h"

#define MYSQL_MAX_SCALE 30 /* MariaDB takes 38 */

/* What a field holds. A companion keeps what the visible column's type cannot. */
typedef enum {
    PART_VALUE,
    PART_100NS,
    PART_OFFSET,
    PART_BASE_TYPE,
    PART_SRID,
    PART_NATIVE,
    PART_HASH, /* derived from the whole key, as is the next */
    PART_FOLD,
} Part;

bool part_is_companion_of(Part part, const SourceType *type);
const char *part_suffix(Part part); /* such as __100ns */

/* The lossless default, without a collation unless it is ASCII. */
TargetType type_default(const SourceType *type, Part part);

typedef enum {
    FIT_EXACT,
    FIT_SMALL,   /* some values are too large, and strict MySQL refuses those */
    FIT_CHANGES, /* MySQL would change some values without a word */
    FIT_NEVER,
} Fit;

/* How the visible column fits; its companions hold the rest. */
Fit type_fit(const SourceType *from, const TargetType *to);

/* For people. The proposal, such as VARCHAR(40), is NULL for a column that cannot be replicated. */
char *type_proposal(const Column *column);
const char *type_note(const Column *column); /* translated sentences, or NULL with nothing to say */

/* Judges a type that an operator typed. Unless it is FIT_EXACT, *how gets translated sentences: FIT_NEVER
 * cannot be used, and the other two need allow_loss and are refused on a key. */
Fit type_judge(const Column *column, const char *type, char **how);
#endif
