#include "target/mysql/reader.h"

#include "common/sql_format.h"
#include "target/mysql/encoding.h"

/* Ends where a condition can follow. A FLOAT as it is would print only six digits. */
static GString *begin_select(const ColumnMap *map, ReadSet set, bool by_key)
{
    GString *sql = g_string_new("SELECT ");
    for (size_t i = 0; i < map->fields + (set == READ_EXTRAS ? map->extras : 0); i++) {
        const MappedColumn *slot = &map->slots[i];
        const Field *field = i < map->fields ? mapping_field(map->mapping, i) : NULL;
        g_string_append(sql, i ? ", " : "");
        if (field && !field->of_key && set != READ_ROWS)
            g_string_append(sql, "NULL");
        else
            mysql_append(sql, column_is(slot, "float") ? "CAST({} AS DOUBLE)" : "{}", slot->name);
    }
    mysql_append(sql, by_key ? " FROM {r} WHERE " : " FROM {} WHERE ",
                 by_key ? map->by_key : map->table->name);
    if (map->mapping->soft_delete && set != READ_EXTRAS)
        mysql_append(sql, "{} IS NULL AND ", map->mapping->soft_delete);
    return sql;
}

bool reader_scan(Target *target, const TablePlan *plan, RowsFunc on_batch, void *data, Finding **why)
{
    g_autoptr(ColumnMap) map = column_map_new(plan->mapping, plan->table);
    g_autoptr(GString) sql = g_string_append(begin_select(map, READ_ROWS, false), "TRUE");
    return myconn_stream(target->connection, sql->str, true, on_batch, data, why);
}

static bool fetch_matching(Target *target, const ColumnMap *map, GString *sql, const size_t *matched,
                           size_t count, const Rows *keys, RowsFunc on_batch, void *data, Finding **why)
{
    size_t head = sql->len;
    for (size_t row = 0; row < rows_count(keys);) {
        g_string_truncate(sql, head);
        row = encode_match(sql, map->slots, matched, count, keys, row, target->info.max_packet);
        if (!myconn_stream(target->connection, sql->str, false, on_batch, data, why))
            return false;
    }
    return true;
}

bool reader_fetch(Target *target, const ColumnMap *map, ReadSet set, const Rows *keys, RowsFunc on_batch,
                  void *data, Finding **why)
{
    g_autoptr(GString) sql = begin_select(map, set, true);
    return fetch_matching(target, map, sql, &g_array_index(map->primary, size_t, 0), map->primary->len, keys,
                          on_batch, data, why);
}

bool reader_fetch_rows(Target *target, const TablePlan *plan, const Rows *keys, RowsFunc on_batch, void *data,
                       Finding **why)
{
    g_autoptr(ColumnMap) map = column_map_new(plan->mapping, plan->table);
    return reader_fetch(target, map, READ_ROWS, keys, on_batch, data, why);
}

bool reader_fetch_alike(Target *target, const ColumnMap *map, const Rows *keys, RowsFunc on_batch, void *data,
                        Finding **why)
{
    g_autoptr(GString) sql = begin_select(map, READ_KEYS, false);
    size_t fold = map->mapping->fold_field;
    return fetch_matching(target, map, sql, &fold, 1, keys, on_batch, data, why);
}
