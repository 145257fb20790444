/* What the parts of schema_plan share. */
#ifndef CTSYNC_TARGET_SCHEMA_DIFF_H
#define CTSYNC_TARGET_SCHEMA_DIFF_H
#include "target/schema/plan.h"

#define COLUMN_MARK "ctsync " /* begins the comment of a column that ctsync's ALTER added */

/* Several faults make one finding, whose ALTER TABLE mends them all. */
typedef struct {
    Finding *finding;
    int count;
    GPtrArray *clauses;
} FaultList;

typedef struct {
    Mapping *mapping; /* starts as the wanted one, and ends as what the target can take */
    const TargetTable *target;
    const TargetInfo *server;
    const json_t *layout;  /* NULL when a start is about to copy afresh */
    const json_t *earlier; /* the layout that was last applied, also then; NULL before the first start */
    GPtrArray *excluded;   /* the source's Columns that exclude_columns names */
    GHashTable *dropped;   /* the TargetColumns that hold their values */
    FaultList stop, advice;
    GPtrArray *follow;
    bool needs_person; /* some stop is not for schema_changes = "follow" to mend */
} SchemaDiff;

typedef enum {
    STOPS,
    STOPS_UNLESS_FOLLOWED,
    WARNS,
    WARNS_UNLESS_FOLLOWED,
} FaultEffect;

/* Both take their last arguments. A fault without a clause brings its own fix, if any. */
void diff_report(SchemaDiff *diff, FaultEffect effect, Finding *fault, char *clause);
void diff_add_clause(SchemaDiff *diff, FaultEffect effect, char *clause);

/* A free name in the target under which to keep a column's old values. */
char *diff_name_aside(const SchemaDiff *diff, const char *name);
char *aside_name(const char *name, int number); /* the candidates for it, counted from 1 */

const Field *mapping_field_named(const Mapping *mapping, const char *name); /* in any case; or NULL */
bool column_needs_value(const TargetColumn *column); /* an INSERT that leaves it out fails */

/* schema_excluded.c: what the target holds of the excluded columns. It comes before the other parts. */
void diff_excluded(SchemaDiff *diff, const EntityConfig *config);
bool diff_drops(const SchemaDiff *diff, const char *name); /* whether its fix drops that target column */
bool diff_is_excluded(const SchemaDiff *diff, const json_t *saved); /* a field or key part of the layout */
bool diff_wrote_excluded(const SchemaDiff *diff); /* whether the earlier layout maps any of them */

/* schema_changes.c: what happened to the source and the configuration since the layout was saved. */
void diff_changes(SchemaDiff *diff);
void diff_rewrites(const SchemaDiff *diff, SchemaPlan *plan);
const json_t *diff_saved_field(const SchemaDiff *diff, const Field *field); /* NULL if it is new */
json_t *diff_layout(const SchemaDiff *diff);
bool diff_same_target(const SchemaDiff *diff); /* whether the earlier layout is about this target table */
bool diff_is_saved_column(const SchemaDiff *diff, const json_t *saved, const Column *column);
bool diff_is_saved_field(const SchemaDiff *diff, const json_t *saved, const Field *field);
const char *saved_text(const json_t *saved, const char *key); /* empty where there is none */

/* The names of the target's columns that hold the only values of a column that the source has dropped. */
json_t *diff_kept(const SchemaDiff *diff);

/* The layout's record of the excluded columns, by which one that was dropped is told from one that was
 * renamed or misspelt. `present` gets the names that still have to be found in the table. */
json_t *layout_exclusions(const json_t *layout, const Table *table, GStrv names, GPtrArray *present);

/* schema_target.c: whether the target table can take the mapping. */
void diff_target(SchemaDiff *diff);
#endif
