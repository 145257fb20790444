#include "source/sqlserver/query_parts.h"

#include "common/sql_format.h"
#include "model/key.h"
#include "source/sqlserver/table_reader.h"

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

static bool batch_row(const SourceRow *row, void *batcher, Finding **why)
{
    return batcher_add(batcher, row->values, why);
}

bool batcher_run(Batcher *batcher, Source *source, const Statement *statement, Finding **why)
{
    return source_run(source, statement, batch_row, batcher, why) && batcher_flush(batcher, why);
}

bool keep_last_key(Rows *batch, void *last_key, Finding **why G_GNUC_UNUSED)
{
    LastKey *last = last_key;
    g_bytes_unref(last->key);
    last->key = key_bytes(last->mapping, batch, rows_count(batch) - 1);
    rows_free(batch);
    return true;
}
