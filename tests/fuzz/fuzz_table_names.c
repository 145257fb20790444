/* A name that is accepted must survive being formatted and parsed again, and must match itself. */
#include "config/names.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size), *schema = NULL, *table = NULL;
    table_name_matches(text, "dbo", "orders");
    table_pattern_valid(text, NULL);
    if (!table_name_parse(text, &schema, &table, NULL))
        return 0;
    g_autofree char *name = table_name_format(schema, table), *same_schema = NULL, *same_table = NULL;
    g_assert(table_name_parse(name, &same_schema, &same_table, NULL));
    g_assert(g_str_equal(schema, same_schema) && g_str_equal(table, same_table));
    g_assert(table_name_matches(name, schema, table));
    g_autofree char *pattern = table_pattern_format(schema, table);
    g_assert(table_pattern_valid(pattern, NULL) && table_name_matches(pattern, schema, table));
    return 0;
}
