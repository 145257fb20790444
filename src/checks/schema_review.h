/* What the parts of schema_plan share. */
#ifndef CTSYNC_CHECKS_SCHEMA_REVIEW_H
#define CTSYNC_CHECKS_SCHEMA_REVIEW_H
#include "checks/schema.h"

#define COLUMN_MARK "ctsync " /* begins the comment of a column that ctsync's ALTER added */

/* Several faults make one finding, whose ALTER TABLE mends them all. */
typedef struct {
    Finding *finding;
    int count;
    GPtrArray *clauses;
} Verdict;

typedef struct {
    Mapping *mapping; /* starts as the wanted one, and ends as what the target can take */
    const TargetTable *target;
    const TargetInfo *server;
    const json_t *layout;  /* NULL when a start is about to copy afresh */
    const json_t *earlier; /* the layout that was last applied, also then; NULL before the first start */
    GPtrArray *excluded;   /* the source's Columns that exclude_columns names */
    GHashTable *dropped;   /* the TargetColumns that hold their values */
    Verdict stop, advice;
    GPtrArray *follow;
    bool needs_person; /* some stop is not for schema_changes = "follow" to mend */
} Review;

typedef enum {
    STOPS,
    STOPS_UNLESS_FOLLOWED,
    WARNS,
    WARNS_UNLESS_FOLLOWED,
} Weight;

/* Both take their last arguments. A fault without a clause brings its own fix, if any. */
void review_report(Review *review, Weight weight, Finding *fault, char *clause);
void review_add_clause(Review *review, Weight weight, char *clause);

/* A free name in the target under which to keep a column's old values. */
char *review_name_aside(const Review *review, const char *name);
char *aside_name(const char *name, int number); /* the candidates for it, counted from 1 */

const Field *mapping_field_named(const Mapping *mapping, const char *name); /* in any case; or NULL */
bool column_needs_value(const TargetColumn *column); /* an INSERT that leaves it out fails */

/* schema_excluded.c: what the target holds of the excluded columns. It comes before the other parts. */
void review_excluded(Review *review, const EntityConfig *config);
bool review_drops(const Review *review, const char *name); /* whether its fix drops that target column */
bool review_is_excluded(const Review *review, const json_t *saved); /* a field or key part of the layout */
bool review_wrote_excluded(const Review *review); /* whether the earlier layout maps any of them */

/* schema_changes.c: what happened to the source and the configuration since the layout was saved. */
void review_changes(Review *review);
void review_rewrites(const Review *review, SchemaPlan *plan);
const json_t *review_saved_field(const Review *review, const Field *field); /* NULL if it is new */
json_t *review_layout(const Review *review);
bool review_same_target(const Review *review); /* whether the earlier layout is about this target table */
bool review_is_saved_column(const Review *review, const json_t *saved, const Column *column);
bool review_is_saved_field(const Review *review, const json_t *saved, const Field *field);
const char *saved_text(const json_t *saved, const char *key); /* empty where there is none */

/* The names of the target's columns that hold the only values of a column that the source has dropped. */
json_t *review_kept(const Review *review);

/* The layout's record of the excluded columns, by which one that was dropped is told from one that was
 * renamed or misspelt. `present` gets the names that still have to be found in the table. */
json_t *layout_exclusions(const json_t *layout, const Table *table, GStrv names, GPtrArray *present);

/* schema_target.c: whether the target table can take the mapping. */
void review_target(Review *review);
#endif
