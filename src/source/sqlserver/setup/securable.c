#include "source/sqlserver/setup/securable.h"

#include "common/sql_format.h"

const Securable whole_database = { 0 };

char *securable_key(const Securable *on, const char *detail)
{
    g_autofree char *folded = g_utf8_casefold(detail, -1);
    return tsql_format("{}.{}.{}", on->schema ? on->schema : "", on->table ? on->table : "", folded);
}

char *tsql_securable(const Securable *on)
{
    return on->table ? tsql_format("{}.{}", on->schema, on->table) : tsql_format("SCHEMA::{}", on->schema);
}

char *tsql_securable_id(const Securable *on)
{
    if (!on->table)
        return tsql_format("SCHEMA_ID({s})", on->schema);
    g_autofree char *name = tsql_securable(on);
    return tsql_format("OBJECT_ID({s})", name);
}

char *tsql_securable_rows(const Securable *on)
{
    if (!on->schema)
        return g_strdup("class = 0");
    g_autofree char *id = tsql_securable_id(on);
    return tsql_format("class = {d} AND major_id = {r}", (int64_t)(on->table ? 1 : 3), id);
}
