#include "source/sqlserver/ct/changes.h"

#include "common/sql_format.h"
#include "model/key.h"
#include "source/sqlserver/ct/changed_keys.h"
#include "source/sqlserver/query_parts.h"

#include <glib/gi18n.h>

/* What the join finds for a changed key. */
enum { ROW_ABSENT, ROW_FILTERED_OUT, ROW_PRESENT };

typedef struct {
    ChangeRead *read;
    ChangesFunc on_batch;
    void *data;
    Batcher writes, deletes, phantoms; /* a phantom is a change that is no delete, yet has no row */
    size_t key_width;
    GPtrArray *unexplained; /* the phantoms' keys, as Rows */
} Reader;

static void append_joined(Statement *statement, const Mapping *mapping, int64_t since)
{
    g_string_append(statement->sql, " FROM ");
    query_append_changes(statement->sql, mapping, statement_bind_int(statement, "bigint", since));
    g_string_append(statement->sql, " LEFT JOIN ");
    query_append_joinable(statement->sql, mapping);
    g_string_append(statement->sql, " ON ");
    query_append_join(statement->sql, mapping, "t", "c");
}

static const char *first_key_column(const Mapping *mapping)
{
    return ((const Column *)mapping->key->pdata[0])->name;
}

static bool deliver_writes(Rows *batch, void *data, Finding **why)
{
    Reader *reader = data;
    return reader->on_batch(CHANGE_WRITE, batch, reader->data, why);
}

static bool deliver_deletes(Rows *batch, void *data, Finding **why)
{
    Reader *reader = data;
    return reader->on_batch(CHANGE_DELETE, batch, reader->data, why);
}

static bool keep_phantoms(Rows *batch, void *data, Finding **why G_GNUC_UNUSED)
{
    g_ptr_array_add(((Reader *)data)->unexplained, batch);
    return true;
}

static bool take_change(const TdsRow *row, void *data, Finding **why)
{
    Reader *reader = data;
    ChangeRead *read = reader->read;
    if (row->result > 0) {
        read->status = ct_take_status(row);
        return true;
    }
    const Value *key = row->values + 3;
    char operation = (char)row->values[1].bytes.data[0];
    int64_t found = row->values[2].integer;
    if (row->values[0].integer <= read->until) {
        read->counts.inserts += operation == 'I';
        read->counts.updates += operation == 'U';
        read->counts.deletes += operation == 'D';
    }
    if (++read->rows == read->limit) {
        const Mapping *mapping = reader->writes.mapping;
        g_autoptr(Rows) last = rows_new(mapping->fields->len);
        if (!columns_decode(mapping, key, COLUMNS_KEY, last, why))
            return false;
        read->last = key_bytes(mapping, last, 0);
    }
    if (found == ROW_PRESENT)
        return batcher_add(&reader->writes, key + reader->key_width, why);
    if (found == ROW_FILTERED_OUT || operation == 'D')
        return batcher_add(&reader->deletes, key, why);
    return batcher_add(&reader->phantoms, key, why);
}

static Finding *finding_phantom(const Mapping *mapping, const Rows *keys, size_t row)
{
    g_autofree char *text = key_text(mapping, keys, row);
    Finding *finding =
        finding_new(FINDING_ROW_LEVEL_SECURITY,
                    _("The row %s of %s has changed, but this login cannot see it."), text, mapping->entity);
    return finding_advice(finding,
                          _("That is the sign of a row-level security policy. Let its predicate admit "
                            "this login, or set allow_hidden_rows to replicate the visible rows only."));
}

/* Without a snapshot, a row may be deleted between the change table and the join, which the next read then
 * shows. Any other phantom was hidden, even if it is visible by now. */
static bool explain_phantoms(Source *source, const Mapping *mapping, const Rows *keys, int64_t until,
                             Finding **why)
{
    g_autofree bool *deleted = g_new(bool, rows_count(keys));
    if (!ct_keys_changed(source, mapping, keys, until, INSERT_OR_DELETE, deleted, why))
        return false;
    for (size_t row = 0; row < rows_count(keys); row++)
        if (!deleted[row])
            return fail(why, finding_phantom(mapping, keys, row));
    return true;
}

bool ct_read_changes(Source *source, const Mapping *mapping, ChangeRead *read, ChangesFunc on_batch,
                     void *data, Finding **why)
{
    g_autoptr(GPtrArray) unexplained = g_ptr_array_new_with_free_func((GDestroyNotify)rows_free);
    Reader reader = { .read = read, .on_batch = on_batch, .data = data, .unexplained = unexplained };
    reader.phantoms = (Batcher){ mapping, COLUMNS_KEY, keep_phantoms, &reader, NULL };
    reader.writes = (Batcher){ mapping, COLUMNS_ALL, deliver_writes, &reader, NULL };
    reader.deletes = (Batcher){ mapping, COLUMNS_KEY, deliver_deletes, &reader, NULL };
    read->counts = (ChangeCounts){ 0 };
    read->status = ct_take_status(NULL);

    g_autoptr(Statement) statement = statement_new("SELECT ");
    GString *sql = statement->sql;
    if (read->limit)
        tsql_append(sql, "TOP ({r}) ", statement_bind_int(statement, "bigint", read->limit));
    g_string_append(sql, "c.SYS_CHANGE_VERSION, c.SYS_CHANGE_OPERATION, ");
    tsql_append(sql, "CASE WHEN t.{} IS NULL THEN {d}", first_key_column(mapping),
                (int64_t)(mapping->config->allow_hidden_rows ? ROW_FILTERED_OUT : ROW_ABSENT));
    if (mapping->filter)
        tsql_append(sql, " WHEN t.ctsync_wanted = 0 THEN {d}", (int64_t)ROW_FILTERED_OUT);
    tsql_append(sql, " ELSE {d} END, ", (int64_t)ROW_PRESENT);
    reader.key_width = columns_append(sql, mapping, "c", COLUMNS_KEY);
    g_string_append(sql, ", ");
    columns_append(sql, mapping, "t", COLUMNS_ALL);
    append_joined(statement, mapping, read->since);
    g_string_append(sql, read->after ? " WHERE " : "");
    if (!query_append_bound(statement, mapping, "c", read->after, ">", false, why))
        return false;
    if (read->limit)
        query_append_key(g_string_append(sql, " ORDER BY "), mapping, "c", "");
    ct_append_status(statement, mapping);

    bool complete = tds_run(source, statement, take_change, &reader, why) &&
                    batcher_flush(&reader.deletes, why) && batcher_flush(&reader.writes, why) &&
                    batcher_flush(&reader.phantoms, why);
    batcher_clear(&reader.phantoms);
    batcher_clear(&reader.writes);
    batcher_clear(&reader.deletes);
    for (guint i = 0; complete && i < unexplained->len; i++)
        complete = explain_phantoms(source, mapping, unexplained->pdata[i], read->newest, why);
    return complete;
}

bool ct_check_sentinel(Source *source, const Mapping *mapping, GBytes *key, int64_t since,
                       SentinelState *fate, Finding **why)
{
    /* The row first: if it is deleted between the two statements, its change is there to explain it. */
    g_autoptr(Statement) row = statement_new("SELECT 1 FROM ");
    g_auto(GStrv) bound = query_bind_packed(row, mapping, key, why);
    if (!bound)
        return false;
    query_append_table(row->sql, mapping);
    g_string_append(row->sql, " AS t WHERE ");
    query_append_match(row->sql, mapping, "t", bound);
    g_autoptr(Rows) present = tds_fetch(source, row, why);

    g_autoptr(Statement) change =
        statement_new("SELECT c.SYS_CHANGE_OPERATION, c.SYS_CHANGE_CREATION_VERSION FROM ");
    g_auto(GStrv) bound_again = query_bind_packed(change, mapping, key, why);
    query_append_changes(change->sql, mapping, statement_bind_int(change, "bigint", since));
    g_string_append(change->sql, " WHERE ");
    query_append_match(change->sql, mapping, "c", bound_again);
    g_autoptr(Rows) changed = present ? tds_fetch(source, change, why) : NULL;
    if (!changed)
        return false;

    const char *operation = rows_count(changed) ? rows_text(changed, 0, 0) : NULL;
    if (!operation)
        *fate = rows_count(present) ? SENTINEL_PRESENT : SENTINEL_VANISHED;
    else if (*operation == 'I') /* a key that existed cannot begin with an insert */
        *fate = SENTINEL_VANISHED;
    else /* inserted and deleted looks the same, whether a delete or a reset came first */
        *fate = *operation == 'D' && rows_text(changed, 0, 1) ? SENTINEL_UNCLEAR : SENTINEL_PRESENT;
    return true;
}
