#include "source/sqlserver/ct/status.h"

#include "common/sql_format.h"
#include "source/sqlserver/catalog_sql.h"
#include "source/sqlserver/query_parts.h"

#include <glib/gi18n.h>

/* On Azure SQL Database, sys.databases numbers its rows differently from DB_ID() and the other views. */
/* A statement for each table costs more to run, and one for all of them more to compile. */
#define TABLES_PER_STATEMENT 20

static const char clock_sql[] =
    "SELECT CHANGE_TRACKING_CURRENT_VERSION(), "
    "CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(128)), "
    "d.snapshot_isolation_state, c.is_auto_cleanup_on, c.retention_period, c.retention_period_units, {r} "
    "FROM sys.databases AS d LEFT JOIN sys.change_tracking_databases AS c ON c.database_id = DB_ID() "
    "WHERE d.name = DB_NAME()";

static const char fork_sql[] = "(SELECT r.recovery_fork_guid FROM sys.database_recovery_status AS r "
                               "WHERE r.database_id = d.database_id)";

static const char status_sql[] =
    "SELECT m.object_id, m.begin_version, CHANGE_TRACKING_MIN_VALID_VERSION(m.object_id), " TSQL_MODIFIED ", "
    "(SELECT COUNT(*) FROM sys.partitions AS p WHERE p.object_id = m.object_id AND p.index_id IN (0, 1) "
    "AND p.rows > 0) "
    "FROM sys.change_tracking_tables AS m JOIN sys.objects AS o ON o.object_id = m.object_id";

static Finding *finding_secondary(const Source *source)
{
    Finding *finding =
        finding_new(FINDING_SOURCE_READ_ONLY,
                    _("The database %s is read-only on this server, as on a secondary replica."),
                    tds_info(source)->database);
    finding_advice(finding, _("Change Tracking can be read on the primary only, so ctsync waits for it. "
                              "Name the availability group's listener as the host."));
    return finding;
}

bool ct_read_clock(Source *source, CtClock *clock, Finding **why)
{
    static const int64_t unit_minutes[] = { 0, 1, 60, 24 * 60 };
    /* Azure SQL Database does not document sys.database_recovery_status. */
    bool has_fork = tds_info(source)->engine_edition != AZURE_SQL_DATABASE;
    g_autofree char *sql = tsql_format(clock_sql, has_fork ? fork_sql : "NULL");
    g_autoptr(Rows) row = tds_query(source, sql, why);
    if (!row)
        return false;
    if (rows_count(row) == 0 || g_strcmp0(rows_text(row, 0, 1), "READ_WRITE") != 0)
        return fail(why, finding_secondary(source));

    *clock = (CtClock){
        .version = rows_int(row, 0, 0, NO_VERSION),
        .snapshot_allowed = rows_int(row, 0, 2, 0) == 1,
        .auto_cleanup = rows_int(row, 0, 3, 1),
        .retention_minutes = rows_int(row, 0, 4, 0) * unit_minutes[rows_int(row, 0, 5, 0) & 3],
    };
    if (rows_text(row, 0, 6))
        g_strlcpy(clock->fork, rows_text(row, 0, 6), sizeof clock->fork);
    return true;
}

static int64_t integer_or(const Value *value, int64_t when_null)
{
    return value->kind == VALUE_INTEGER ? value->integer : when_null;
}

static CtTableStatus status_of(const TdsRow *row)
{
    const Value *values = row->values;
    return (CtTableStatus){ integer_or(&values[0], 0), integer_or(&values[1], NO_VERSION),
                            integer_or(&values[2], NO_VERSION), integer_or(&values[3], 0),
                            integer_or(&values[4], 0) };
}

static CtTableStatus untracked(int64_t object_id)
{
    return (CtTableStatus){ .object_id = object_id,
                            .begin_version = NO_VERSION,
                            .min_valid_version = NO_VERSION };
}

static bool collect_status(const TdsRow *row, void *statuses, Finding **why G_GNUC_UNUSED)
{
    CtTableStatus *status = g_new(CtTableStatus, 1);
    *status = status_of(row);
    g_hash_table_replace(statuses, &status->object_id, status);
    return true;
}

static void append_object_ids(GString *sql, const GPtrArray *tables)
{
    g_string_append(sql, " WHERE m.object_id IN (0");
    for (size_t i = 0; i < tables->len; i++)
        tsql_append(sql, ", {d}", ((const Table *)tables->pdata[i])->object_id);
    g_string_append_c(sql, ')');
}

GHashTable *ct_read_statuses(Source *source, const FeedTable *wanted, size_t count, Finding **why)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(tables, (void *)wanted[i].table);
    g_autoptr(GHashTable) statuses = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    g_autoptr(Statement) statement = statement_new(status_sql);
    append_object_ids(statement->sql, tables);
    return tds_run(source, statement, collect_status, statuses, why) ? g_steal_pointer(&statuses) : NULL;
}

CtTableStatus ct_find_status(GHashTable *statuses, int64_t object_id)
{
    const CtTableStatus *status = g_hash_table_lookup(statuses, &object_id);
    return status ? *status : untracked(object_id);
}

static bool keep_status(const TdsRow *row, void *status, Finding **why G_GNUC_UNUSED)
{
    *(CtTableStatus *)status = status_of(row);
    return true;
}

bool ct_read_status(Source *source, int64_t object_id, CtTableStatus *status, Finding **why)
{
    g_autoptr(Statement) statement = statement_new(status_sql);
    tsql_append(statement->sql, " WHERE m.object_id = {r}", statement_bind_int(statement, "int", object_id));
    *status = untracked(object_id);
    return tds_run(source, statement, keep_status, status, why);
}

typedef struct {
    bool *changed;
    size_t count;
    bool *may_have_expired;
} Answers;

static bool note_changed(const TdsRow *row, void *data, Finding **why G_GNUC_UNUSED)
{
    const Answers *answers = data;
    size_t index = (size_t)row->values[0].integer;
    *(index < answers->count ? &answers->changed[index] : answers->may_have_expired) = true;
    return true;
}

bool ct_tables_changed(Source *source, const Mapping *const *mappings, size_t count, int64_t since,
                       bool *changed, bool *may_have_expired, Finding **why)
{
    g_autoptr(Statement) statement = statement_new("");
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    const char *version = statement_bind_int(statement, "bigint", since);
    for (size_t i = 0; i < count; i++) {
        const char *joint = i % TABLES_PER_STATEMENT ? " UNION ALL " : i ? "; " : "";
        tsql_append(statement->sql, "{r}SELECT {d} WHERE EXISTS (SELECT 1 FROM ", joint, (int64_t)i);
        query_append_changes(statement->sql, mappings[i], version);
        g_string_append_c(statement->sql, ')');
        g_ptr_array_add(tables, mappings[i]->table);
        changed[i] = false;
    }
    g_string_append(statement->sql, "; IF EXISTS (SELECT 1 FROM sys.change_tracking_tables AS m");
    append_object_ids(statement->sql, tables);
    tsql_append(statement->sql, " AND m.min_valid_version >= {r}) SELECT {d};", version, (int64_t)count);
    Answers answers = { changed, count, may_have_expired };
    return tds_run(source, statement, note_changed, &answers, why);
}

void ct_append_status(Statement *statement, const Mapping *mapping)
{
    /* By name, so that the status is that of whichever table the statement before it read. */
    g_autofree char *name = tsql_format("{}.{}", mapping->table->schema, mapping->table->name);
    tsql_append(statement->sql, "; {r} WHERE m.object_id = OBJECT_ID({s})", status_sql, name);
}

CtTableStatus ct_take_status(const TdsRow *row)
{
    return row ? status_of(row) : untracked(0);
}
