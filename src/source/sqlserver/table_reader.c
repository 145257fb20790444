#include "source/sqlserver/table_reader.h"

#include "common/sql_format.h"
#include "source/sqlserver/query_parts.h"

#include <glib/gi18n.h>

#define MAX_PARAMETERS 2000 /* SQL Server takes 2,100 in one call */
#define MAX_KEYS 256

/* T-SQL has no row comparison. (a, b) > (x, y) becomes a >= x AND (a > x OR b > y), whose first term seeks.
 */
static void append_beyond(GString *sql, const Mapping *mapping, GStrv bound, const char *direction,
                          bool inclusive)
{
    size_t last = mapping->key->len - 1;
    for (size_t i = 0; i <= last; i++) {
        const char *name = ((const Column *)mapping->key->pdata[i])->name;
        if (i < last)
            tsql_append(sql, "t.{} {r}= {r} AND (t.{} {r} {r} OR ", name, direction, bound[i], name,
                        direction, bound[i]);
        else
            tsql_append(sql, "t.{} {r}{r} {r}", name, direction, inclusive ? "=" : "", bound[i]);
    }
    for (size_t i = 0; i < last; i++)
        g_string_append_c(sql, ')');
}

static bool append_bound(Statement *statement, const Mapping *mapping, GBytes *key, const char *direction,
                         bool inclusive, Finding **why)
{
    if (!key)
        return true;
    g_auto(GStrv) bound = query_bind_packed(statement, mapping, key, why);
    if (bound)
        append_beyond(statement->sql, mapping, bound, direction, inclusive);
    return bound != NULL;
}

static void append_top(Statement *statement, const KeyRange *range)
{
    if (range->limit > 0)
        tsql_append(statement->sql, "TOP ({r}) ", statement_bind_int(statement, "bigint", range->limit));
}

static bool append_range(Statement *statement, const Mapping *mapping, const KeyRange *range, Finding **why)
{
    g_string_append(statement->sql, " FROM ");
    query_append_filtered(statement->sql, mapping);
    if (range->after)
        g_string_append(statement->sql, mapping->filter ? " AND " : " WHERE ");
    if (!append_bound(statement, mapping, range->after, ">", false, why))
        return false;
    if (range->up_to)
        g_string_append(statement->sql, mapping->filter || range->after ? " AND " : " WHERE ");
    if (!append_bound(statement, mapping, range->up_to, "<", true, why))
        return false;
    g_string_append(statement->sql, " ORDER BY ");
    query_append_key(statement->sql, mapping, "t", "");
    return true;
}

bool source_read_range(Source *source, const Mapping *mapping, const KeyRange *range, RowsFunc on_batch,
                       void *data, Finding **why)
{
    g_autoptr(Statement) statement = statement_new("SELECT ");
    append_top(statement, range);
    columns_append(statement->sql, mapping, "t", COLUMNS_ALL);
    g_auto(Batcher) batcher = { mapping, COLUMNS_ALL, on_batch, data, NULL };
    return append_range(statement, mapping, range, why) && batcher_run(&batcher, source, statement, why);
}

bool source_find_boundary(Source *source, const Mapping *mapping, const KeyRange *range, GBytes **boundary,
                          Finding **why)
{
    g_autoptr(Statement) statement = statement_new("SELECT TOP (1) ");
    GString *sql = statement->sql;
    columns_append(sql, mapping, "b", COLUMNS_KEY);
    g_string_append(sql, " FROM (SELECT ");
    append_top(statement, range);
    query_append_key(sql, mapping, "t", "");
    if (!append_range(statement, mapping, range, why))
        return false;
    g_string_append(sql, ") AS b ORDER BY ");
    query_append_key(sql, mapping, "b", " DESC");

    LastKey last = { mapping, NULL };
    g_auto(Batcher) batcher = { mapping, COLUMNS_KEY, keep_last_key, &last, NULL };
    bool found = batcher_run(&batcher, source, statement, why);
    *boundary = last.key;
    return found;
}

/* Appends `(VALUES ...) AS k (key columns, ordinal)` for some keys from `first` on, and returns how many.
 * The list is padded to a power of two by repeating the last key, so that few plans serve. */
static size_t append_key_list(Statement *statement, const Mapping *mapping, const Rows *keys, size_t first)
{
    size_t most = MAX_KEYS;
    while (most * mapping->key->len > MAX_PARAMETERS)
        most /= 2;
    size_t count = MIN(rows_count(keys) - first, most), padded = 1;
    while (padded < count)
        padded *= 2;

    g_string_append(statement->sql, "(VALUES ");
    for (size_t i = 0; i < padded; i++) {
        g_auto(GStrv) bound = columns_bind_key(statement, mapping, keys, first + MIN(i, count - 1));
        g_autofree char *values = g_strjoinv(", ", bound);
        tsql_append(statement->sql, "{r}({r}, {d})", i ? ", " : "", values, (int64_t)i);
    }
    g_string_append(statement->sql, ") AS k (");
    query_append_key(statement->sql, mapping, NULL, "");
    g_string_append(statement->sql, ", ctsync_ordinal)");
    return count;
}

static void append_unpadded(Statement *statement, size_t count)
{
    tsql_append(statement->sql, " WHERE k.ctsync_ordinal < {r}",
                statement_bind_int(statement, "int", (int64_t)count));
}

bool source_read_keys(Source *source, const Mapping *mapping, const Rows *keys, RowsFunc on_batch, void *data,
                      Finding **why)
{
    g_auto(Batcher) batcher = { mapping, COLUMNS_ALL, on_batch, data, NULL };
    for (size_t first = 0; first < rows_count(keys);) {
        g_autoptr(Statement) statement = statement_new("SELECT ");
        GString *sql = statement->sql;
        columns_append(sql, mapping, "t", COLUMNS_ALL);
        g_string_append(sql, " FROM ");
        size_t count = append_key_list(statement, mapping, keys, first);
        g_string_append(sql, " JOIN ");
        query_append_joinable(sql, mapping);
        g_string_append(sql, " ON ");
        query_append_join(sql, mapping, "t", "k");
        append_unpadded(statement, count);
        if (mapping->filter)
            g_string_append(sql, " AND t.ctsync_wanted = 1");
        if (!batcher_run(&batcher, source, statement, why))
            return false;
        first += count;
    }
    return true;
}

bool source_keys_changed(Source *source, const Mapping *mapping, const Rows *keys, int64_t since,
                         ChangeFilter filter, bool *changed, Finding **why)
{
    memset(changed, 0, rows_count(keys) * sizeof *changed);
    for (size_t first = 0; first < rows_count(keys);) {
        g_autoptr(Statement) statement = statement_new("SELECT k.ctsync_ordinal FROM ");
        size_t count = append_key_list(statement, mapping, keys, first);
        g_string_append(statement->sql, " JOIN ");
        query_append_changes(statement->sql, mapping, statement_bind_int(statement, "bigint", since));
        g_string_append(statement->sql, " ON ");
        query_append_join(statement->sql, mapping, "c", "k");
        append_unpadded(statement, count);
        g_string_append(statement->sql, filter == INSERT_OR_DELETE ? " AND " TSQL_IS_TURNOVER : "");
        g_autoptr(Rows) ordinals = source_fetch(source, statement, why);
        if (!ordinals)
            return false;
        for (size_t i = 0; i < rows_count(ordinals); i++)
            changed[first + MIN((size_t)rows_int(ordinals, i, 0, 0), count - 1)] = true;
        first += count;
    }
    return true;
}

bool source_prove_key(Source *source, const Mapping *mapping, Finding **why)
{
    g_autoptr(Statement) statement = statement_new("SELECT TOP (1) ");
    GString *sql = statement->sql;
    query_append_count(sql, mapping);
    g_string_append(sql, ", ");
    query_append_key(sql, mapping, "t", "");
    g_string_append(sql, " FROM ");
    query_append_filtered(sql, mapping);
    g_string_append(sql, " GROUP BY ");
    query_append_key(sql, mapping, "t", "");
    g_string_append(sql, " HAVING 1 < ");
    query_append_count(sql, mapping);
    for (size_t i = 0; i < mapping->key->len; i++)
        tsql_append(sql, " OR t.{} IS NULL", ((const Column *)mapping->key->pdata[i])->name);
    source_set_timeout(source, SCAN_TIMEOUT_SECONDS);
    g_autoptr(Rows) found = source_fetch(source, statement, why);
    source_set_timeout(source, 0);
    if (!found || rows_count(found) == 0)
        return found != NULL;

    g_autoptr(GString) evidence = g_string_new(NULL);
    for (size_t i = 0; i < mapping->key->len; i++) {
        const char *value = rows_text(found, 0, i + 1);
        g_string_append_printf(evidence, "%s=%s, ", ((const Column *)mapping->key->pdata[i])->name,
                               value ? value : "NULL");
    }
    g_string_append_printf(evidence, "COUNT(*)=%s", rows_text(found, 0, 0));
    Finding *finding = finding_new(
        FINDING_KEY_NOT_UNIQUE, _("The logical key of %s is NULL in a row, or is the same in several rows."),
        mapping->entity);
    finding_advice(finding, _("Give the entity a key that is unique and never NULL, or correct those rows."));
    return fail(why, finding_evidence(finding_entity(finding, mapping->entity), evidence->str));
}
