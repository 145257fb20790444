/* Source tables and mappings for tests, written as "id int KEY; name nvarchar(9) NOT NULL; note text". */
#ifndef CTSYNC_TESTS_TABLES_H
#define CTSYNC_TESTS_TABLES_H
#include "target/target.h"

#include <string.h>

static inline TargetInfo default_server(void)
{
    return target_assume(&(Endpoint){ .database = "d" });
}

static inline bool cut_suffix(char *text, const char *suffix)
{
    bool found = g_str_has_suffix(text, suffix);
    if (found)
        text[strlen(text) - strlen(suffix)] = '\0';
    return found;
}

/* Columns are numbered from 1. A "-" is a dropped one, and a + in a name is a space. */
static inline Table *table_of(const char *columns)
{
    Table *table = table_new("dbo", "t");
    Index *key = table_add_index(table, "pk");
    key->primary = key->unique = true;
    g_auto(GStrv) definitions = g_strsplit(columns, "; ", 0);
    for (int i = 0; definitions[i]; i++) {
        char *type = strchr(definitions[i], ' ');
        if (!type)
            continue;
        *type++ = '\0';
        bool in_key = cut_suffix(type, " KEY"), required = cut_suffix(type, " NOT NULL");
        Column *column = column_parse(g_strdelimit(definitions[i], "+", ' '), type);
        g_assert(column);
        column->id = i + 1;
        column->nullable = !in_key && !required;
        column->code_page = strstr(type, "Japanese") ? 932 : 1252;
        if (!column->collation && strstr(column->type_name, "char"))
            column->collation = g_strdup("Latin1_General_CI_AS");
        g_ptr_array_add(table->columns, column);
        if (in_key)
            g_ptr_array_add(key->columns, column);
    }
    return table;
}

/* `setting` may be NULL. */
static inline Mapping *mapping_of(const char *columns, ColumnConfig *setting, Finding **why)
{
    g_autoptr(Table) table = table_of(columns);
    g_autoptr(GPtrArray) settings = g_ptr_array_new();
    if (setting)
        g_ptr_array_add(settings, setting);
    TargetInfo server = default_server();
    return dialect_map(&server, table, &(EntityConfig){ .columns = settings }, why);
}
#endif
