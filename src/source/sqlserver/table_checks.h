/* Whether the pipeline's login can read a table and its changes. */
#ifndef CTSYNC_SOURCE_SQLSERVER_TABLE_CHECKS_H
#define CTSYNC_SOURCE_SQLSERVER_TABLE_CHECKS_H
#include "model/checkpoint.h"
#include "model/table.h"
#include "source/sqlserver/database.h"

/* What keeps the rows from being copied: a missing table (`table` is NULL), no key, no SELECT, masks or
 * row-level security. NULL when nothing does. The source is asked only for its own words on a fault. */
Finding *check_table_rows(Source *source, const Config *config, const EntityConfig *entity,
                          const Table *table);

/* What keeps its changes from being read. Tracking that is off has the id "tracking-off-database" or
 * "tracking-off-table". Not for an entity with a logical key. */
Finding *check_table_changes(Source *source, const Config *config, const Table *table, const FeedHead *clock);

/* Automatic activation: turns tracking on where it is off. Appends each statement that ran to `ran`. */
bool activate_tracking(Source *source, const Config *config, const Table *table, GPtrArray *ran,
                       Finding **why);

/* Why automatic activation of an untracked table would fail for want of a right; NULL when it would not. */
Finding *check_activation(Source *source, const Config *config, const DatabaseState *database,
                          const Table *table);

/* The Columns, borrowed, that the entity does not leave out. */
GPtrArray *table_wanted_columns(const EntityConfig *entity, const Table *table);

/* The entity was never started, its target table holds rows, and nothing says what to do with them. */
Finding *finding_target_not_empty(const char *entity, const char *table);

/* The entity was started, and its target table no longer exists. */
Finding *finding_target_gone(const char *entity, const char *table);
#endif
