#include "source/sqlserver/visibility.h"

#include "common/sql_format.h"
#include "source/source.h"
#include "source/sqlserver/catalog_sql.h"
#include "source/sqlserver/ct/status.h"
#include "source/sqlserver/query_parts.h"

enum { FEWEST_COUNTS = 3, SAMPLES = 15 };
#define COUNTING_TIME G_TIME_SPAN_SECOND /* a small table is counted more often, to catch it at rest */
#define SAMPLE_PAUSE (10 * G_TIME_SPAN_MILLISECOND)

bool source_rules_out_policy(Source *source, const Table *table, bool *ruled_out, Finding **why)
{
    g_autoptr(Statement) statement = statement_new("SELECT " TSQL_SEES_DEFINITIONS ", ");
    tsql_append(statement->sql, "(SELECT COUNT(*) FROM " TSQL_ROW_FILTERS " AND f.target_object_id = {r})",
                statement_bind_int(statement, "int", table->object_id));
    g_autoptr(Rows) row = tds_fetch(source, statement, why);
    *ruled_out = row && rows_int(row, 0, 0, 0) == 1 && rows_int(row, 0, 1, 1) == 0;
    return row != NULL;
}

static bool take_number(const TdsRow *row, void *numbers, Finding **why G_GNUC_UNUSED)
{
    ((int64_t *)numbers)[row->result] = row->values[0].kind == VALUE_INTEGER ? row->values[0].integer : 0;
    return true;
}

/* Runs a batch whose results are one number each. */
static bool read_numbers(Source *source, const Statement *statement, int64_t *numbers, Finding **why)
{
    source_set_timeout(source, SCAN_TIMEOUT_SECONDS);
    bool read = tds_run(source, statement, take_number, numbers, why);
    source_set_timeout(source, 0);
    return read;
}

static bool has_changes_table(const Mapping *mapping)
{
    return !mapping->logical_key && mapping->table->tracked && mapping->table->can_view_changes;
}

static void append_listed(Statement *statement, const Mapping *mapping)
{
    tsql_append(
        statement->sql,
        "SELECT SUM(p.rows) FROM sys.partitions AS p WHERE p.index_id IN (0, 1) AND p.object_id = {r}; ",
        statement_bind_int(statement, "int", mapping->table->object_id));
}

static void append_count(Statement *statement, const Mapping *mapping, const char *hint)
{
    g_string_append(statement->sql, "SELECT ");
    query_append_count(statement->sql, mapping);
    g_string_append(statement->sql, " FROM ");
    query_append_table(statement->sql, mapping);
    tsql_append(statement->sql, " AS t{r}; ", hint);
}

/* How many keys were inserted or deleted since the version. */
static void append_turnover(Statement *statement, const Mapping *mapping, const char *since)
{
    g_string_append(statement->sql, "SELECT COUNT_BIG(*) FROM ");
    query_append_changes(statement->sql, mapping, since);
    g_string_append(statement->sql, " WHERE " TSQL_IS_TURNOVER "; ");
}

/* The catalog counts uncommitted rows too, and so does this, which therefore waits for no transaction. */
static bool count_at_rest(Source *source, const Mapping *mapping, RowCount *count, Finding **why)
{
    enum { BEFORE, COUNTED, AFTER, TURNOVER, NUMBERS };
    int64_t numbers[NUMBERS] = { 0 };
    g_autoptr(Statement) statement =
        statement_new("DECLARE @since bigint = CHANGE_TRACKING_CURRENT_VERSION(); ");
    append_listed(statement, mapping);
    bool takes_hint = g_strcmp0(mapping->table->untrackable, "memory-optimized") != 0;
    append_count(statement, mapping, takes_hint ? " WITH (READUNCOMMITTED)" : "");
    append_listed(statement, mapping);
    if (has_changes_table(mapping))
        append_turnover(statement, mapping, "@since");
    if (!read_numbers(source, statement, numbers, why))
        return false;
    int64_t moved = MAX(ABS(numbers[AFTER] - numbers[BEFORE]), numbers[TURNOVER]);
    *count = (RowCount){ ROWS_UNCOUNTABLE, numbers[AFTER], numbers[COUNTED] };
    if (moved == 0 && count->counted == count->listed)
        count->visibility = ROWS_VISIBLE;
    else if (count->counted + moved < MIN(numbers[BEFORE], numbers[AFTER]))
        count->visibility = ROWS_HIDDEN;
    return true;
}

/* Adds to the count what a snapshot has gained since *version, which at first is all of it. */
static bool advance_count(Source *source, const Mapping *mapping, int64_t *version, RowCount *count,
                          Finding **why)
{
    enum { GAINED, LISTED, REACHED, NUMBERS };
    int64_t numbers[NUMBERS] = { 0 };
    g_autoptr(Statement) statement = statement_new("");
    if (*version == NO_VERSION) {
        append_count(statement, mapping, "");
    } else {
        /* A deleted key that has a creation version was inserted since, too. */
        g_string_append(
            statement->sql,
            "SELECT SUM(CASE WHEN c.SYS_CHANGE_OPERATION = N'I' THEN 1 WHEN c.SYS_CHANGE_OPERATION "
            "= N'D' AND c.SYS_CHANGE_CREATION_VERSION IS NULL THEN -1 ELSE 0 END) FROM ");
        query_append_changes(statement->sql, mapping, statement_bind_int(statement, "bigint", *version));
        g_string_append(statement->sql, "; ");
    }
    append_listed(statement, mapping);
    g_string_append(statement->sql, "SELECT CHANGE_TRACKING_CURRENT_VERSION()");
    bool read = tds_begin(source, why) && read_numbers(source, statement, numbers, why);
    *version = numbers[REACHED];
    count->counted += numbers[GAINED];
    count->listed = numbers[LISTED];
    return source_alive(source) && tds_end(source, why) && read;
}

/* A snapshot's count is exact, and Change Tracking carries it forward. Only the transactions that are open at
 * each moment then set it apart from the catalog's, so most moments have to agree. */
static bool count_in_motion(Source *source, const Mapping *mapping, RowCount *count, Finding **why)
{
    int64_t version = NO_VERSION;
    int agreed = 0;
    count->counted = 0;
    for (int sample = 0; sample < SAMPLES && agreed <= SAMPLES / 2; sample++) {
        if (!advance_count(source, mapping, &version, count, why))
            return false;
        agreed += count->counted == count->listed;
        g_usleep(SAMPLE_PAUSE);
    }
    count->visibility = agreed > SAMPLES / 2 ? ROWS_VISIBLE : ROWS_UNCOUNTABLE;
    return true;
}

bool source_count_rows(Source *source, const Mapping *mapping, bool insist, RowCount *count, Finding **why)
{
    count->visibility = ROWS_UNCOUNTABLE;
    int64_t deadline = g_get_monotonic_time() + COUNTING_TIME;
    for (int counts = 1; count->visibility != ROWS_VISIBLE; counts++) {
        bool was_hidden = count->visibility == ROWS_HIDDEN;
        if (!count_at_rest(source, mapping, count, why))
            return false;
        /* A count without locks may miss a row that moves, but a policy hides rows every time. */
        if (count->visibility == ROWS_HIDDEN && !was_hidden)
            continue;
        if (count->visibility != ROWS_UNCOUNTABLE || !insist)
            break;
        CtClock clock;
        if (!ct_read_clock(source, &clock, why))
            return false;
        if (clock.snapshot_allowed && has_changes_table(mapping))
            return count_in_motion(source, mapping, count, why);
        if (counts >= FEWEST_COUNTS && g_get_monotonic_time() > deadline)
            break;
    }
    return true;
}

bool source_has_unread_rows(Source *source, const Mapping *mapping, const Scan *scan, bool *unread,
                            Finding **why)
{
    enum { PRESENT, TURNOVER, NUMBERS };
    int64_t numbers[NUMBERS] = { 0 };
    g_autoptr(Statement) statement = statement_new("");
    if (mapping->filter) {
        g_string_append(statement->sql, "SELECT ");
        query_append_count(statement->sql, mapping);
        g_string_append(statement->sql, " FROM ");
        query_append_filtered(statement->sql, mapping);
        g_string_append(statement->sql, "; ");
    } else {
        append_listed(statement, mapping);
    }
    if (has_changes_table(mapping) && position_known(scan->since))
        append_turnover(statement, mapping, statement_bind_int(statement, "bigint", version_of(scan->since)));
    bool read = read_numbers(source, statement, numbers, why);
    *unread = numbers[PRESENT] > scan->rows + numbers[TURNOVER];
    return read;
}
