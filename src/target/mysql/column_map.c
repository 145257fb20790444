#include "target/mysql/column_map.h"

#include "common/sql_format.h"
#include "target/mysql/naming.h"

#include <string.h>

bool column_is(const MappedColumn *slot, const char *type_name)
{
    const char *type = slot->column ? slot->column->type : "";
    return g_str_has_prefix(type, type_name) && !g_ascii_isalpha(type[strlen(type_name)]);
}

/* What carries a value unchanged into a column that the mapping knows nothing of. */
static Spelling extra_spelling(const MappedColumn *slot)
{
    static const char *const textual[] = { "json",      "date", "datetime", "time",
                                           "timestamp", "uuid", "inet4",    "inet6" };
    for (size_t i = 0; i < G_N_ELEMENTS(textual); i++)
        if (column_is(slot, textual[i]))
            return SPELL_TEXT;
    return slot->column->collation ? SPELL_TEXT : SPELL_BYTES;
}

static Spelling field_spelling(const Field *field)
{
    if (field->kind == CELL_BIT)
        return SPELL_BIT;
    if (field->kind == CELL_BYTES)
        return SPELL_BYTES;
    return field->kind == CELL_TEXT ? SPELL_TEXT : SPELL_BARE;
}

static void bind_extras(ColumnMap *map)
{
    g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < map->fields; i++)
        g_hash_table_add(mapped, (void *)map->slots[i].column);
    if (map->mapping->soft_delete)
        g_hash_table_add(mapped, (void *)target_table_column(map->table, map->mapping->soft_delete));
    for (size_t i = 0; i < map->table->columns->len; i++) {
        const TargetColumn *column = map->table->columns->pdata[i];
        if (column->generated || g_hash_table_contains(mapped, column))
            continue;
        MappedColumn *extra = &map->slots[map->fields + map->extras++];
        *extra = (MappedColumn){ .name = column->name, .column = column };
        extra->spelling = extra_spelling(extra);
    }
}

static bool covers_key(const ColumnMap *map, const TargetIndex *index)
{
    size_t covered = 0;
    for (size_t i = 0; i < map->primary->len; i++)
        for (char **name = index->columns; *name; name++)
            covered += names_equal(*name, map->slots[g_array_index(map->primary, size_t, i)].name);
    return !index->prefix && covered == map->primary->len;
}

static void bind_indexes(ColumnMap *map)
{
    const TargetIndex *key = NULL;
    for (size_t i = 0; i < map->table->indexes->len; i++) {
        TargetIndex *index = map->table->indexes->pdata[i];
        if (!index->unique && !index->primary)
            continue;
        if (!covers_key(map, index))
            g_ptr_array_add(map->uniques, index);
        else if (index->primary && g_strv_length(index->columns) == map->primary->len)
            key = index;
    }
    /* A scan, which MySQL prefers on a small table, would wait for the rows of other writers. */
    map->by_key = mysql_format(key ? "{} FORCE INDEX (PRIMARY)" : "{}", map->table->name);
}

ColumnMap *column_map_new(const Mapping *mapping, const TargetTable *table)
{
    ColumnMap *map = g_new(ColumnMap, 1);
    *map = (ColumnMap){ .mapping = mapping,
                        .table = table,
                        .slots = g_new0(MappedColumn, mapping->fields->len + table->columns->len),
                        .fields = mapping->fields->len,
                        .primary = g_array_new(FALSE, FALSE, sizeof(size_t)),
                        .uniques = g_ptr_array_new() };
    for (size_t i = 0; i < map->fields; i++) {
        const Field *field = mapping_field(mapping, i);
        map->slots[i] =
            (MappedColumn){ field->name, field_spelling(field), target_table_column(table, field->name) };
        if (field->primary)
            g_array_append_val(map->primary, i);
    }
    bind_extras(map);
    bind_indexes(map);
    return map;
}

void column_map_free(ColumnMap *map)
{
    if (!map)
        return;
    g_free(map->slots);
    g_array_unref(map->primary);
    g_free(map->by_key);
    g_ptr_array_unref(map->uniques);
    g_free(map);
}
