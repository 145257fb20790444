/* Whether row-level security hides rows of a table from this login. A login that may not see the policies
 * can only hold the rows that it sees against the catalog's count, which no policy filters. */
#ifndef CTSYNC_SOURCE_SQLSERVER_VISIBILITY_H
#define CTSYNC_SOURCE_SQLSERVER_VISIBILITY_H
#include "model/mapping.h"
#include "source/sqlserver/server.h"

/* Whether the login sees every policy, and none filters the table. */
bool source_rules_out_policy(Source *source, const Table *table, bool *ruled_out, Finding **why);

typedef enum { ROWS_VISIBLE, ROWS_HIDDEN, ROWS_UNCOUNTABLE } Visibility;

typedef struct {
    Visibility visibility;
    int64_t listed, counted; /* by the catalog and by the login, at the last try */
} RowCount;

/* It counts the table, without locks. A table that gains or loses rows meanwhile is uncountable; with
 * `insist` it is tried again, and in a snapshot. */
bool source_count_rows(Source *source, const Mapping *mapping, bool insist, RowCount *count, Finding **why);

/* Whether the entity has more rows now than the scan and the inserts since account for. */
bool source_has_unread_rows(Source *source, const Mapping *mapping, const Scan *scan, bool *unread,
                            Finding **why);
#endif
