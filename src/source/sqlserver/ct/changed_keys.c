#include "source/sqlserver/ct/changed_keys.h"

#include "common/sql_format.h"
#include "common/text.h"
#include "model/key.h"
#include "source/sqlserver/query_parts.h"

enum { AT_VERSION, AT_OPERATION, AT_MASK_LENGTH, AT_KEY };

typedef struct {
    const Mapping *mapping;
    size_t at_flags; /* where the flag of each column begins; 0 when columns are not tracked */
    json_t *changes;
} Listing;

static void append_from(Statement *statement, const Mapping *mapping, int64_t since)
{
    g_string_append(statement->sql, " FROM ");
    query_append_changes(statement->sql, mapping, statement_bind_int(statement, "bigint", since));
}

bool source_read_changed_keys(Source *source, const Mapping *mapping, int64_t since, RowsFunc on_batch,
                              void *data, Finding **why)
{
    g_autoptr(Statement) statement = statement_new("SELECT ");
    columns_append(statement->sql, mapping, "c", COLUMNS_KEY);
    append_from(statement, mapping, since);
    g_auto(Batcher) batcher = { mapping, COLUMNS_KEY, on_batch, data, NULL };
    return batcher_run(&batcher, source, statement, why);
}

static json_t *changed_columns(const Listing *listing, const Value *values)
{
    if (!listing->at_flags || values[AT_MASK_LENGTH].kind == VALUE_NULL)
        return json_null();
    const GPtrArray *columns = listing->mapping->table->columns;
    json_t *names = json_array();
    for (size_t i = 0; i < columns->len; i++)
        if (values[listing->at_flags + i].integer)
            json_array_append_new(names, text_to_json(((const Column *)columns->pdata[i])->name));
    return names;
}

static bool list_change(const SourceRow *row, void *data, Finding **why)
{
    const Listing *listing = data;
    const Value *values = row->values;
    g_autoptr(Rows) keys = rows_new(listing->mapping->fields->len);
    if (!columns_decode(listing->mapping, values + AT_KEY, COLUMNS_KEY, keys, why))
        return false;
    g_autofree char *key = key_text(listing->mapping, keys, 0);
    g_autofree char *operation =
        g_strndup((const char *)values[AT_OPERATION].bytes.data, values[AT_OPERATION].bytes.length);
    json_array_append_new(listing->changes,
                          json_pack("{sI so so so}", "version", (json_int_t)values[AT_VERSION].integer,
                                    "operation", text_to_json(operation), "key", text_to_json(key), "columns",
                                    changed_columns(listing, values)));
    return true;
}

json_t *source_list_changes(Source *source, const Mapping *mapping, int64_t since, const Rows *key,
                            int64_t limit, Finding **why)
{
    g_autoptr(Statement) statement = statement_new("");
    GString *sql = statement->sql;
    tsql_append(
        sql,
        "SELECT TOP ({r}) c.SYS_CHANGE_VERSION, c.SYS_CHANGE_OPERATION, DATALENGTH(c.SYS_CHANGE_COLUMNS), ",
        statement_bind_int(statement, "bigint", limit));
    size_t at_flags = AT_KEY + columns_append(sql, mapping, "c", COLUMNS_KEY);
    const Table *table = mapping->table;
    for (size_t i = 0; table->tracks_columns && i < table->columns->len; i++)
        tsql_append(sql, ", CHANGE_TRACKING_IS_COLUMN_IN_MASK({d}, c.SYS_CHANGE_COLUMNS)",
                    (int64_t)((const Column *)table->columns->pdata[i])->id);
    append_from(statement, mapping, since);
    if (key) {
        g_auto(GStrv) bound = columns_bind_key(statement, mapping, key, 0);
        query_append_match(g_string_append(sql, " WHERE "), mapping, "c", bound);
    }
    g_string_append(sql, " ORDER BY c.SYS_CHANGE_VERSION");

    g_autoptr(json_t) changes = json_array();
    Listing listing = { mapping, table->tracks_columns ? at_flags : 0, changes };
    return source_run(source, statement, list_change, &listing, why) ? g_steal_pointer(&changes) : NULL;
}
