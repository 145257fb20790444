#include "source/sqlserver/ct/changed_keys.h"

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

bool ct_changed_keys(Source *source, const Mapping *mapping, Position since, RowsFunc on_batch, void *data,
                     Finding **why)
{
    g_autoptr(Query) query = query_new(mapping, "SELECT ");
    columns_append(query->sql, mapping, "c", COLUMNS_KEY);
    tsql_append(query->sql, " FROM {r}", query_changes(query, version_of(since)));
    return query_stream(query, source, COLUMNS_KEY, on_batch, data, why);
}

static json_t *changed_columns(const Listing *listing, const Value *values)
{
    if (!listing->at_flags || values[AT_MASK_LENGTH].kind == VALUE_NULL)
        return json_null();
    json_t *names = json_array();
    FOR_EACH(const Column *, column, listing->mapping->table->columns)
        if (values[listing->at_flags + column_at].integer)
            json_array_append_new(names, text_to_json(column->name));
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
    g_autoptr(Query) query = query_new(mapping, "SELECT ");
    GString *sql = query->sql;
    tsql_append(sql,
                "TOP ({r}) c.SYS_CHANGE_VERSION, c.SYS_CHANGE_OPERATION, DATALENGTH(c.SYS_CHANGE_COLUMNS), ",
                statement_bind_int(query->statement, "bigint", limit));
    size_t at_flags = AT_KEY + columns_append(sql, mapping, "c", COLUMNS_KEY);
    const Table *table = mapping->table;
    for (size_t i = 0; table->tracks_columns && i < table->columns->len; i++)
        tsql_append(sql, ", CHANGE_TRACKING_IS_COLUMN_IN_MASK({d}, c.SYS_CHANGE_COLUMNS)",
                    (int64_t)((const Column *)table->columns->pdata[i])->id);
    tsql_append(sql, " FROM {r}", query_changes(query, since));
    if (key)
        tsql_append(sql, " WHERE {r}", query_match(query, "c", key));
    g_string_append(sql, " ORDER BY c.SYS_CHANGE_VERSION");

    g_autoptr(json_t) changes = json_array();
    Listing listing = { mapping, table->tracks_columns ? at_flags : 0, changes };
    return tds_run(source, query->statement, list_change, &listing, why) ? g_steal_pointer(&changes) : NULL;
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
    g_autoptr(Query) query = query_new(mapping, "SELECT COUNT_BIG(*) FROM ");
    g_string_append(query->sql, query_changes(query, version_of(since)));
    g_autoptr(Rows) result = tds_fetch(source, query->statement, why);
    *count = result && rows_count(result) ? rows_int(result, 0, 0, 0) : 0;
    return result != NULL;
}

bool ct_keys_changed(Source *source, const Mapping *mapping, const Rows *keys, int64_t since,
                     ChangeFilter filter, bool *changed, Finding **why)
{
    memset(changed, 0, rows_count(keys) * sizeof *changed);
    for (size_t first = 0, count; first < rows_count(keys); first += count) {
        g_autoptr(Query) query = query_new(mapping, "SELECT k.ctsync_ordinal");
        count = query_append_key_list(query, keys, first);
        const char *changes = query_changes(query, since);
        tsql_append(query->sql, " JOIN {r} ON {r} {r}{r}", changes, query_keys(query, "c.{} = k.{}", " AND "),
                    query_unpadded(query, count), filter == INSERT_OR_DELETE ? " AND " TSQL_IS_TURNOVER : "");
        g_autoptr(Rows) ordinals = tds_fetch(source, query->statement, why);
        if (!ordinals)
            return false;
        for (size_t i = 0; i < rows_count(ordinals); i++)
            changed[first + MIN((size_t)rows_int(ordinals, i, 0, 0), count - 1)] = true;
    }
    return true;
}
