/* What Change Tracking and ctsync cost the source: sizes, cleanup, sessions and locks.
 * Each function returns rows with the columns of the enum before it. */
#ifndef CTSYNC_SOURCE_SQLSERVER_HEALTH_H
#define CTSYNC_SOURCE_SQLSERVER_HEALTH_H
#include "source/sqlserver/server.h"
#include "source/sqlserver/setup/securable.h"

enum { SIZE_SCHEMA, SIZE_TABLE, SIZE_ROWS, SIZE_BYTES };
Rows *source_read_table_sizes(Source *source, Finding **why);

enum { TRACKED_ID, TRACKED_SCHEMA, TRACKED_TABLE, TRACKED_MIN_VALID, TRACKED_BEGIN, TRACKED_CLEANUP };
Rows *source_read_tracked_tables(Source *source, Finding **why);

enum { SIDE_TABLE_OWNER, SIDE_TABLE_ROWS, SIDE_TABLE_BYTES }; /* the commit table's owner is 0 */
Rows *source_read_side_tables(Source *source, Finding **why);

/* ctsync's other sessions in this database. It fails unless the login sees sessions. */
enum {
    SESSION_SPID,
    SESSION_PROGRAM,
    SESSION_STATUS,
    SESSION_STATEMENT,
    SESSION_BLOCKED_BY,
    SESSION_BLOCKING,
    SESSION_TRANSACTION_SECONDS
};
Rows *source_read_sessions(Source *source, Finding **why);
bool source_sees_sessions(Source *source, bool *visible, Finding **why);

/* The sessions that hold a lock on the table. */
enum { BLOCKER_SPID, BLOCKER_LOGIN, BLOCKER_HOST, BLOCKER_PROGRAM };
Rows *source_read_blockers(Source *source, const Securable *table, Finding **why);

/* The age that the commit table's oldest hundred rows have all reached; 0 with fewer rows. */
bool source_read_commit_age(Source *source, int64_t *minutes, Finding **why);

/* Runs the statement under the short lock timeout of a setup, however long it is silent. */
bool source_run_change(Source *source, const Statement *statement, Finding **why);
#endif
