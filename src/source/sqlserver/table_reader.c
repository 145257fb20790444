/* Rows of a key range, and rows by key. */
#include "common/sql_format.h"
#include "model/key.h"
#include "source/sqlserver/query_parts.h"

#include <glib/gi18n.h>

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
    if (!query_append_bound(statement, mapping, "t", range->after, ">", false, why))
        return false;
    if (range->up_to)
        g_string_append(statement->sql, mapping->filter || range->after ? " AND " : " WHERE ");
    if (!query_append_bound(statement, mapping, "t", range->up_to, "<", true, why))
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

typedef struct {
    const Mapping *mapping;
    GBytes *key;
} LastKey;

static bool keep_last_key(Rows *batch, void *last_key, Finding **why G_GNUC_UNUSED)
{
    LastKey *last = last_key;
    g_bytes_unref(last->key);
    last->key = key_bytes(last->mapping, batch, rows_count(batch) - 1);
    rows_free(batch);
    return true;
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

bool source_read_keys(Source *source, const Mapping *mapping, const Rows *keys, RowsFunc on_batch, void *data,
                      Finding **why)
{
    g_auto(Batcher) batcher = { mapping, COLUMNS_ALL, on_batch, data, NULL };
    for (size_t first = 0; first < rows_count(keys);) {
        g_autoptr(Statement) statement = statement_new("SELECT ");
        GString *sql = statement->sql;
        columns_append(sql, mapping, "t", COLUMNS_ALL);
        g_string_append(sql, " FROM ");
        size_t count = query_append_key_list(statement, mapping, keys, first);
        g_string_append(sql, " JOIN ");
        query_append_joinable(sql, mapping);
        g_string_append(sql, " ON ");
        query_append_join(sql, mapping, "t", "k");
        query_append_unpadded(statement, count);
        if (mapping->filter)
            g_string_append(sql, " AND t.ctsync_wanted = 1");
        if (!batcher_run(&batcher, source, statement, why))
            return false;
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
    g_autoptr(Rows) found = tds_fetch(source, statement, why);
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
