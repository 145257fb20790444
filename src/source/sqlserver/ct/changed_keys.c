#include "source/sqlserver/ct/changed_keys.h"

#include "common/sql_format.h"
#include "common/text.h"
#include "model/key.h"
#include "source/sqlserver/ct/status.h"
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

bool ct_changed_keys(Source *source, const Mapping *mapping, Position since, RowsFunc on_batch, void *data,
                     Finding **why)
{
    g_autoptr(Statement) statement = statement_new("SELECT ");
    columns_append(statement->sql, mapping, "c", COLUMNS_KEY);
    append_from(statement, mapping, version_of(since));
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

static bool list_change(const TdsRow *row, void *data, Finding **why)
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

static json_t *list_since(Source *source, const Mapping *mapping, int64_t since, const Rows *key,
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
    return tds_run(source, statement, list_change, &listing, why) ? g_steal_pointer(&changes) : NULL;
}

json_t *ct_list_changes(Source *source, const Mapping *mapping, Position since, const Rows *key,
                        int64_t limit, Finding **why)
{
    if (!key)
        return list_since(source, mapping, version_of(since), NULL, limit, why);
    if (!mapping->table->tracked || !mapping->table->can_view_changes)
        return json_array();
    CtTableStatus status;
    if (!ct_read_status(source, mapping->table->object_id, &status, why))
        return NULL;
    /* The net change since the position, or else what the source still remembers of earlier ones. */
    json_t *changes =
        list_since(source, mapping, MAX(version_of(since), status.min_valid_version), key, 1, why);
    if (changes && json_array_size(changes) == 0) {
        json_decref(changes);
        changes = list_since(source, mapping, status.min_valid_version, key, 1, why);
    }
    json_t *change = json_array_get(changes, 0);
    json_object_set_new(change, "pending",
                        json_boolean(member_int(change, "version", 0) > version_of(since)));
    return changes;
}

bool ct_count_changes(Source *source, const Mapping *mapping, Position since, int64_t *count, Finding **why)
{
    g_autoptr(Statement) statement = statement_new("SELECT COUNT_BIG(*) FROM ");
    query_append_changes(statement->sql, mapping, statement_bind_int(statement, "bigint", version_of(since)));
    g_autoptr(Rows) result = tds_fetch(source, statement, why);
    *count = result && rows_count(result) ? rows_int(result, 0, 0, 0) : 0;
    return result != NULL;
}

bool ct_keys_changed(Source *source, const Mapping *mapping, const Rows *keys, int64_t since,
                     ChangeFilter filter, bool *changed, Finding **why)
{
    memset(changed, 0, rows_count(keys) * sizeof *changed);
    for (size_t first = 0; first < rows_count(keys);) {
        g_autoptr(Statement) statement = statement_new("SELECT k.ctsync_ordinal FROM ");
        size_t count = query_append_key_list(statement, mapping, keys, first);
        g_string_append(statement->sql, " JOIN ");
        query_append_changes(statement->sql, mapping, statement_bind_int(statement, "bigint", since));
        g_string_append(statement->sql, " ON ");
        query_append_join(statement->sql, mapping, "c", "k");
        query_append_unpadded(statement, count);
        g_string_append(statement->sql, filter == INSERT_OR_DELETE ? " AND " TSQL_IS_TURNOVER : "");
        g_autoptr(Rows) ordinals = tds_fetch(source, statement, why);
        if (!ordinals)
            return false;
        for (size_t i = 0; i < rows_count(ordinals); i++)
            changed[first + MIN((size_t)rows_int(ordinals, i, 0, 0), count - 1)] = true;
        first += count;
    }
    return true;
}
