#include "source/sqlserver/query_parts.h"

#include "common/sql_format.h"
#include "model/key.h"

#include <glib/gi18n.h>

static const char *key_name(const Mapping *mapping, size_t index)
{
    return ((const Column *)mapping->key->pdata[index])->name;
}

void query_append_table(GString *sql, const Mapping *mapping)
{
    tsql_append(sql, "{}.{}", mapping->table->schema, mapping->table->name);
}

void query_append_filtered(GString *sql, const Mapping *mapping)
{
    query_append_table(sql, mapping);
    /* The line break ends any comment in the filter. */
    tsql_append(sql, mapping->filter ? " AS t WHERE ({r}\n)" : " AS t", mapping->filter);
}

void query_append_joinable(GString *sql, const Mapping *mapping)
{
    if (mapping->filter) {
        /* A derived table, so that the filter's names cannot mean a column of the join's other side. */
        g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
        g_string_append(sql, "(SELECT ");
        for (size_t i = 0; i < mapping->fields->len; i++) {
            const Column *column = mapping_field(mapping, i)->column;
            if (column && g_hash_table_add(listed, (void *)column))
                tsql_append(sql, "{}, ", column->name);
        }
        tsql_append(sql, "CASE WHEN ({r}\n) THEN 1 ELSE 0 END AS ctsync_wanted FROM ", mapping->filter);
    }
    query_append_table(sql, mapping);
    g_string_append(sql, mapping->filter ? ") AS t" : " AS t");
}

void query_append_changes(GString *sql, const Mapping *mapping, const char *since)
{
    tsql_append(sql, "CHANGETABLE(CHANGES {}.{}, {r}) AS c", mapping->table->schema, mapping->table->name,
                since);
}

void query_append_key(GString *sql, const Mapping *mapping, const char *alias, const char *suffix)
{
    for (size_t i = 0; i < mapping->key->len; i++)
        tsql_append(sql, "{r}{r}{r}{}{r}", i ? ", " : "", alias ? alias : "", alias ? "." : "",
                    key_name(mapping, i), suffix);
}

void query_append_count(GString *sql, const Mapping *mapping)
{
    /* A logical key may be NULL. */
    tsql_append(
        sql, mapping->logical_key ? "COUNT_BIG(CASE WHEN t.{} IS NULL THEN 0 ELSE 1 END)" : "COUNT_BIG(t.{})",
        key_name(mapping, 0));
}

void query_append_join(GString *sql, const Mapping *mapping, const char *left, const char *right)
{
    for (size_t i = 0; i < mapping->key->len; i++)
        tsql_append(sql, "{r}{r}.{} = {r}.{}", i ? " AND " : "", left, key_name(mapping, i), right,
                    key_name(mapping, i));
}

void query_append_match(GString *sql, const Mapping *mapping, const char *alias, GStrv bound)
{
    for (size_t i = 0; i < mapping->key->len; i++)
        tsql_append(sql, "{r}{r}.{} = {r}", i ? " AND " : "", alias, key_name(mapping, i), bound[i]);
}

GStrv query_bind_packed(Statement *statement, const Mapping *mapping, GBytes *key, Finding **why)
{
    g_autoptr(Rows) keys = rows_new(mapping->fields->len);
    if (key_unpack(mapping, g_bytes_get_data(key, NULL), g_bytes_get_size(key), keys))
        return columns_bind_key(statement, mapping, keys, 0);
    Finding *finding = finding_new(FINDING_SAVED_KEY_UNUSABLE, _("A saved key no longer fits the key of %s."),
                                   mapping->entity);
    fail(why, finding_fix_by_mirror(finding, mapping->entity));
    return NULL;
}

bool batcher_add(Batcher *batcher, const Value *values, Finding **why)
{
    if (!batcher->rows)
        batcher->rows = rows_new(batcher->mapping->fields->len);
    return columns_decode(batcher->mapping, values, batcher->set, batcher->rows, why) &&
           (rows_bytes(batcher->rows) < SOURCE_BATCH_BYTES || batcher_flush(batcher, why));
}

bool batcher_flush(Batcher *batcher, Finding **why)
{
    return !batcher->rows || batcher->on_batch(g_steal_pointer(&batcher->rows), batcher->data, why);
}

void batcher_clear(Batcher *batcher)
{
    g_clear_pointer(&batcher->rows, rows_free);
}

static bool batch_row(const TdsRow *row, void *batcher, Finding **why)
{
    return batcher_add(batcher, row->values, why);
}

bool batcher_run(Batcher *batcher, Source *source, const Statement *statement, Finding **why)
{
    return tds_run(source, statement, batch_row, batcher, why) && batcher_flush(batcher, why);
}

#define MAX_PARAMETERS 2000 /* SQL Server takes 2,100 in one call */
#define MAX_KEYS 256

/* T-SQL has no row comparison. (a, b) > (x, y) becomes a >= x AND (a > x OR b > y), whose first term seeks.
 */
static void append_beyond(GString *sql, const Mapping *mapping, const char *alias, GStrv bound,
                          const char *direction, bool inclusive)
{
    size_t last = mapping->key->len - 1;
    for (size_t i = 0; i <= last; i++) {
        const char *name = ((const Column *)mapping->key->pdata[i])->name;
        if (i < last)
            tsql_append(sql, "{r}.{} {r}= {r} AND ({r}.{} {r} {r} OR ", alias, name, direction, bound[i],
                        alias, name, direction, bound[i]);
        else
            tsql_append(sql, "{r}.{} {r}{r} {r}", alias, name, direction, inclusive ? "=" : "", bound[i]);
    }
    for (size_t i = 0; i < last; i++)
        g_string_append_c(sql, ')');
}

bool query_append_bound(Statement *statement, const Mapping *mapping, const char *alias, GBytes *key,
                        const char *direction, bool inclusive, Finding **why)
{
    if (!key)
        return true;
    g_auto(GStrv) bound = query_bind_packed(statement, mapping, key, why);
    if (bound)
        append_beyond(statement->sql, mapping, alias, bound, direction, inclusive);
    return bound != NULL;
}

/* The list is padded to a power of two by repeating the last key, so that few plans serve. */
size_t query_append_key_list(Statement *statement, const Mapping *mapping, const Rows *keys, size_t first)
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

void query_append_unpadded(Statement *statement, size_t count)
{
    tsql_append(statement->sql, " WHERE k.ctsync_ordinal < {r}",
                statement_bind_int(statement, "int", (int64_t)count));
}
