#include "source/sqlserver/ct/marks.h"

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

static const char marks_sql[] =
    "SELECT m.object_id, m.begin_version, CHANGE_TRACKING_MIN_VALID_VERSION(m.object_id), " TSQL_MODIFIED ", "
    "(SELECT COUNT(*) FROM sys.partitions AS p WHERE p.object_id = m.object_id AND p.index_id IN (0, 1) "
    "AND p.rows > 0) "
    "FROM sys.change_tracking_tables AS m JOIN sys.objects AS o ON o.object_id = m.object_id";

static Finding *finding_secondary(const Source *source)
{
    Finding *finding =
        finding_new(FINDING_SOURCE_READ_ONLY,
                    _("The database %s is read-only on this server, as on a secondary replica."),
                    source_info(source)->database);
    finding_advice(finding, _("Change Tracking can be read on the primary only, so ctsync waits for it. "
                              "Name the availability group's listener as the host."));
    return finding;
}

bool source_read_clock(Source *source, FeedHead *clock, Finding **why)
{
    static const int64_t unit_minutes[] = { 0, 1, 60, 24 * 60 };
    /* Azure SQL Database does not document sys.database_recovery_status. */
    bool has_fork = source_info(source)->engine_edition != AZURE_SQL_DATABASE;
    g_autofree char *sql = tsql_format(clock_sql, has_fork ? fork_sql : "NULL");
    g_autoptr(Rows) row = source_query(source, sql, why);
    if (!row)
        return false;
    if (rows_count(row) == 0 || g_strcmp0(rows_text(row, 0, 1), "READ_WRITE") != 0)
        return fail(why, finding_secondary(source));

    *clock = (FeedHead){
        .version = rows_int(row, 0, 0, NO_VERSION),
        .snapshot_allowed = rows_int(row, 0, 2, 0) == 1,
        .auto_cleanup = rows_int(row, 0, 3, 1),
        .retention_minutes = rows_int(row, 0, 4, 0) * unit_minutes[rows_int(row, 0, 5, 0) & 3],
    };
    if (rows_text(row, 0, 6))
        g_strlcpy(clock->history.text, rows_text(row, 0, 6), sizeof clock->history.text);
    return true;
}

Source *source_connect_reader(const Endpoint *endpoint, const char *purpose, Cancel *cancel, FeedHead *clock,
                              Finding **why)
{
    FeedHead unwanted;
    clock = clock ? clock : &unwanted;
    g_autoptr(Source) source = source_connect(endpoint, purpose, cancel, why);
    if (!source || !source_read_clock(source, clock, why))
        return NULL;
    if (clock->snapshot_allowed && !source_execute(source, "SET TRANSACTION ISOLATION LEVEL SNAPSHOT", why))
        return NULL;
    return g_steal_pointer(&source);
}

static int64_t integer_or(const Value *value, int64_t when_null)
{
    return value->kind == VALUE_INTEGER ? value->integer : when_null;
}

static CtTableStatus mark_of(const SourceRow *row)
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

static bool collect_mark(const SourceRow *row, void *marks, Finding **why G_GNUC_UNUSED)
{
    CtTableStatus *mark = g_new(CtTableStatus, 1);
    *mark = mark_of(row);
    g_hash_table_replace(marks, &mark->object_id, mark);
    return true;
}

static void append_object_ids(GString *sql, const GPtrArray *tables)
{
    g_string_append(sql, " WHERE m.object_id IN (0");
    for (size_t i = 0; i < tables->len; i++)
        if (tables->pdata[i])
            tsql_append(sql, ", {d}", ((const Table *)tables->pdata[i])->object_id);
    g_string_append_c(sql, ')');
}

GHashTable *source_read_marks(Source *source, const GPtrArray *tables, Finding **why)
{
    g_autoptr(GHashTable) marks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    g_autoptr(Statement) statement = statement_new(marks_sql);
    append_object_ids(statement->sql, tables);
    return source_run(source, statement, collect_mark, marks, why) ? g_steal_pointer(&marks) : NULL;
}

CtTableStatus marks_find(GHashTable *marks, int64_t object_id)
{
    const CtTableStatus *mark = g_hash_table_lookup(marks, &object_id);
    return mark ? *mark : untracked(object_id);
}

static bool keep_mark(const SourceRow *row, void *mark, Finding **why G_GNUC_UNUSED)
{
    *(CtTableStatus *)mark = mark_of(row);
    return true;
}

bool source_read_mark(Source *source, int64_t object_id, CtTableStatus *mark, Finding **why)
{
    g_autoptr(Statement) statement = statement_new(marks_sql);
    tsql_append(statement->sql, " WHERE m.object_id = {r}", statement_bind_int(statement, "int", object_id));
    *mark = untracked(object_id);
    return source_run(source, statement, keep_mark, mark, why);
}

bool source_set_lock_timeout(Source *source, int milliseconds, Finding **why)
{
    g_autofree char *sql = tsql_format("SET LOCK_TIMEOUT {d}", (int64_t)milliseconds);
    return source_execute(source, sql, why);
}

bool source_begin(Source *source, Finding **why)
{
    source_note_transaction(source, true);
    return source_execute(source, "BEGIN TRANSACTION", why);
}

bool source_end(Source *source, Finding **why)
{
    source_note_transaction(source, false);
    /* Nothing was written, and an error may have ended the transaction already. */
    return source_execute(source, "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION", why);
}

typedef struct {
    bool *changed;
    size_t count;
    bool *may_have_expired;
} Answers;

static bool note_changed(const SourceRow *row, void *data, Finding **why G_GNUC_UNUSED)
{
    const Answers *answers = data;
    size_t index = (size_t)row->values[0].integer;
    *(index < answers->count ? &answers->changed[index] : answers->may_have_expired) = true;
    return true;
}

bool source_tables_changed(Source *source, const Mapping *const *mappings, size_t count, int64_t since,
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
    return source_run(source, statement, note_changed, &answers, why);
}

void tracking_append_mark(Statement *statement, const Mapping *mapping)
{
    /* By name, so that the mark is that of whichever table the statement before it read. */
    g_autofree char *name = tsql_format("{}.{}", mapping->table->schema, mapping->table->name);
    tsql_append(statement->sql, "; {r} WHERE m.object_id = OBJECT_ID({s})", marks_sql, name);
}

CtTableStatus tracking_take_mark(const SourceRow *row)
{
    return row ? mark_of(row) : untracked(0);
}
