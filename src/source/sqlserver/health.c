#include "source/sqlserver/health.h"

#include "common/sql_format.h"
#include "source/sqlserver/database.h"
#include "source/sqlserver/setup/statements.h"

#define CHANGE_TIMEOUT_SECONDS 3600

/* A partition has a unit for each kind of page, and its rows count once. */
#define SIZE_COLUMNS \
    "SUM(CASE WHEN p.index_id < 2 AND a.type = 1 THEN p.rows ELSE 0 END), SUM(a.used_pages) * 8192"
#define SIZE_JOINS                                           \
    "JOIN sys.partitions AS p ON p.object_id = t.object_id " \
    "JOIN sys.allocation_units AS a ON a.container_id = p.partition_id "

Rows *source_read_table_sizes(Source *source, Finding **why)
{
    return tds_query(source,
                     "SELECT s.name, t.name, " SIZE_COLUMNS " FROM sys.tables AS t "
                     "JOIN sys.schemas AS s ON s.schema_id = t.schema_id " SIZE_JOINS
                     "WHERE p.index_id < 2 GROUP BY s.name, t.name",
                     why);
}

Rows *source_read_tracked_tables(Source *source, Finding **why)
{
    return tds_query(source,
                     "SELECT c.object_id, s.name, t.name, c.min_valid_version, c.begin_version, "
                     "c.cleanup_version FROM sys.change_tracking_tables AS c "
                     "JOIN sys.tables AS t ON t.object_id = c.object_id "
                     "JOIN sys.schemas AS s ON s.schema_id = t.schema_id ORDER BY s.name, t.name",
                     why);
}

Rows *source_read_side_tables(Source *source, Finding **why)
{
    return tds_query(source,
                     "SELECT CASE t.internal_type WHEN 209 THEN t.parent_id ELSE 0 END, " SIZE_COLUMNS
                     " FROM sys.internal_tables AS t " SIZE_JOINS
                     "WHERE t.internal_type IN (209, 210) GROUP BY t.internal_type, t.parent_id",
                     why);
}

bool source_sees_sessions(Source *source, bool *visible, Finding **why)
{
    g_autoptr(Rows) rows =
        tds_query(source,
                  source_is_azure_database(source)
                      ? "SELECT HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DATABASE STATE')"
                      : "SELECT HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE')",
                  why);
    *visible = rows && rows_count(rows) && rows_int(rows, 0, 0, 0);
    return rows != NULL;
}

Rows *source_read_sessions(Source *source, Finding **why)
{
    return tds_query(
        source,
        "SELECT s.session_id, s.program_name, s.status, LEFT(q.text, 400), r.blocking_session_id, "
        "(SELECT COUNT(*) FROM sys.dm_exec_requests AS w WHERE w.blocking_session_id = s.session_id), "
        "(SELECT MAX(DATEDIFF(second, a.transaction_begin_time, GETDATE())) "
        "FROM sys.dm_tran_session_transactions AS t "
        "JOIN sys.dm_tran_active_transactions AS a ON a.transaction_id = t.transaction_id "
        "WHERE t.session_id = s.session_id) "
        "FROM sys.dm_exec_sessions AS s LEFT JOIN sys.dm_exec_requests AS r ON r.session_id = s.session_id "
        "OUTER APPLY sys.dm_exec_sql_text(r.sql_handle) AS q "
        "WHERE s.program_name LIKE N'ctsync%' AND s.database_id = DB_ID() AND s.session_id <> @@SPID "
        "ORDER BY s.session_id",
        why);
}

Rows *source_read_blockers(Source *source, const Securable *table, Finding **why)
{
    g_autofree char *id = tsql_securable_id(table);
    g_autofree char *sql = tsql_format(
        "SELECT DISTINCT TOP (3) s.session_id, s.login_name, s.host_name, s.program_name "
        "FROM sys.dm_tran_locks AS l JOIN sys.dm_exec_sessions AS s ON s.session_id = l.request_session_id "
        "WHERE l.resource_type = N'OBJECT' AND l.resource_database_id = DB_ID() "
        "AND l.resource_associated_entity_id = {r} AND l.request_status = N'GRANT' "
        "AND s.session_id <> @@SPID ORDER BY s.session_id",
        id);
    return tds_query(source, sql, why);
}

bool source_read_commit_age(Source *source, int64_t *minutes, Finding **why)
{
    g_autoptr(Rows) rows = tds_query(
        source,
        "SELECT CASE WHEN COUNT(*) = 100 THEN DATEDIFF(minute, MAX(c.commit_time), GETUTCDATE()) END "
        "FROM (SELECT TOP (100) commit_time FROM sys.dm_tran_commit_table ORDER BY commit_ts) AS c",
        why);
    *minutes = rows && rows_count(rows) ? rows_int(rows, 0, 0, 0) : 0;
    return rows != NULL;
}

bool source_run_change(Source *source, const Statement *statement, Finding **why)
{
    g_autoptr(Rows) before =
        tds_query(source, "SELECT @@LOCK_TIMEOUT; SET LOCK_TIMEOUT " G_STRINGIFY(SETUP_LOCK_TIMEOUT_MS), why);
    if (!before)
        return false;
    source_set_timeout(source, CHANGE_TIMEOUT_SECONDS);
    bool ran = tds_run(source, statement, NULL, NULL, why);
    source_set_timeout(source, 0);
    g_autofree char *restore =
        tsql_format("SET LOCK_TIMEOUT {d}", rows_count(before) ? rows_int(before, 0, 0, -1) : (int64_t)-1);
    /* If this fails, so does whatever the connection is asked next. */
    if (source_alive(source))
        tds_execute(source, restore, NULL);
    return ran;
}
