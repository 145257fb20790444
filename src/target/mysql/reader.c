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
    g_autoptr(ColumnMap) map = column_map_new(target, plan);
    g_autoptr(GString) sql = g_string_append(begin_select(map, READ_ROWS, false), "TRUE");
    MysqlStatement statement = { sql->str, .slow = true, .on_batch = on_batch, .data = data };
    return myconn_run(target->connection, &statement, why);
}

bool reader_fetch(Target *target, const TablePlan *plan, const Rows *keys, RowsFunc on_batch, void *data,
                  Finding **why)
{
    g_autoptr(ColumnMap) map = column_map_new(target, plan);
    g_autoptr(GString) sql = begin_select(map, READ_ROWS, true);
    return run_for_keys(map, (MysqlStatement){ sql->str, .on_batch = on_batch, .data = data }, false, keys,
                        why);
}

Rows *reader_collect(const ColumnMap *map, ReadSet set, const Rows *keys, Finding **why)
{
    g_autoptr(GString) sql = begin_select(map, set, set != READ_ALIKE);
    g_autoptr(Rows) rows = rows_new(map->fields + (set == READ_EXTRAS ? map->extras : 0));
    MysqlStatement statement = { sql->str, .on_batch = rows_collect, .data = rows };
    return run_for_keys(map, statement, set == READ_ALIKE, keys, why) ? g_steal_pointer(&rows) : NULL;
}
