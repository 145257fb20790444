#include "model/key_index.h"

#include "model/key.h"

GHashTable *key_index_new(const Mapping *mapping, const Rows *rows)
{
    GHashTable *index =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t row = 0; row < rows_count(rows); row++)
        key_index_add(index, mapping, rows, row);
    return index;
}

bool key_index_add(GHashTable *index, const Mapping *mapping, const Rows *rows, size_t row)
{
    return g_hash_table_insert(index, key_bytes(mapping, rows, row), GSIZE_TO_POINTER(row));
}

bool key_index_find(GHashTable *index, const Mapping *mapping, const Rows *rows, size_t row, size_t *found)
{
    g_autoptr(GBytes) key = key_bytes(mapping, rows, row);
    void *number = NULL;
    bool present = g_hash_table_lookup_extended(index, key, NULL, &number);
    if (found)
        *found = GPOINTER_TO_SIZE(number);
    return present;
}
