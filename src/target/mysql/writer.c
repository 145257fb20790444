#include "target/mysql/writer.h"

#include "common/spool.h"
#include "common/sql_format.h"
#include "model/key_index.h"
#include "target/mysql/column_map.h"
#include "target/mysql/encoding.h"
#include "target/mysql/insert.h"
#include "target/mysql/load_data.h"
#include "target/mysql/reader.h"

enum {
    SMALLEST_LOAD_BYTES = 8 * 1024, /* below this, a load's extra round trip costs more than it saves */
    HELD_BACK_MEMORY = 2 * 1024 * 1024,
};

struct Writer {
    Target *target;
    ColumnMap *map;
    WriterOptions options;
    Inserter *inserter;
    Loader *loader;   /* NULL when there is no loading, or no more */
    Spool *held_back; /* NULL while no row waits */
};

/* An upsert that meets a second unique index overwrites the wrong row, so such a table's rows are deleted
 * and inserted again. */
static bool reinserts(const Writer *writer)
{
    return writer->map->uniques->len > 0;
}

Writer *writer_new(Target *target, const TablePlan *plan, WriterOptions options)
{
    Writer *writer = g_new(Writer, 1);
    ColumnMap *map = column_map_new(plan->mapping, plan->table);
    *writer = (Writer){ .target = target, .map = map, .options = options };
    size_t columns = map->fields + (reinserts(writer) ? map->extras : 0);
    writer->inserter = inserter_new(target, map, columns, options.batch_rows);
    if (options.method == WRITE_BULK)
        writer->loader = loader_new(target, map, !options.mostly_new, options.batch_rows);
    return writer;
}

void writer_free(Writer *writer)
{
    if (!writer)
        return;
    spool_free(writer->held_back);
    loader_free(writer->loader);
    inserter_free(writer->inserter);
    column_map_free(writer->map);
    g_free(writer);
}

/* Runs a statement that ends in a condition on the keys. */
static bool run_for_keys(Writer *writer, const char *head, const Rows *keys, Finding **why)
{
    const ColumnMap *map = writer->map;
    g_autofree char *shown = g_strconcat(head, "...", NULL);
    g_autoptr(GString) sql = g_string_new(NULL);
    for (size_t row = 0; row < rows_count(keys);) {
        g_string_assign(sql, head);
        row = encode_match(sql, map->slots, &g_array_index(map->primary, size_t, 0), map->primary->len, keys,
                           row, writer->target->info.max_packet);
        MysqlStatement statement = { .sql = sql->str, .length = sql->len, .shown = shown };
        if (!myconn_run(writer->target->connection, &statement, why))
            return false;
    }
    return true;
}

static bool remove_rows(Writer *writer, const Rows *keys, Finding **why)
{
    /* Only this form of DELETE takes an index hint. */
    g_autofree char *head =
        mysql_format("DELETE {} FROM {r} WHERE ", writer->map->table->name, writer->map->by_key);
    return run_for_keys(writer, head, keys, why);
}

static bool delete_keys(Writer *writer, const Rows *keys, Finding **why)
{
    const char *marker = writer->map->mapping->soft_delete;
    if (!marker)
        return remove_rows(writer, keys, why);
    g_autofree char *head = mysql_format("UPDATE {r} SET {} = UTC_TIMESTAMP(6) WHERE {} IS NULL AND ",
                                         writer->map->by_key, marker, marker);
    return run_for_keys(writer, head, keys, why);
}

/* The rows in the form that the inserter takes for a table with extra columns. */
static Rows *add_present_extras(Writer *writer, const Rows *rows, Finding **why)
{
    const ColumnMap *map = writer->map;
    size_t columns = map->fields + map->extras;
    g_autoptr(Rows) present = rows_new(columns);
    if (!reader_fetch(writer->target, map, READ_EXTRAS, rows, rows_collect, present, why))
        return NULL;
    g_autoptr(GHashTable) index = key_index_new(map->mapping, present);
    Rows *whole = rows_new(columns + 1);
    for (size_t row = 0; row < rows_count(rows); row++) {
        size_t old = 0;
        bool found = key_index_find(index, map->mapping, rows, row, &old);
        rows_add_row(whole, rows, row);
        for (size_t i = map->fields; i < columns; i++) {
            Cell cell = found ? rows_cell(present, old, i) : (Cell){ NULL, 0 };
            rows_add(whole, cell.data, cell.length);
        }
        rows_add_text(whole, found ? "" : NULL);
    }
    return whole;
}

static bool reinsert(Writer *writer, const Rows *rows, Finding **why)
{
    g_autoptr(Rows) with_extras = NULL;
    if (writer->map->extras > 0 && !(rows = with_extras = add_present_extras(writer, rows, why)))
        return false;
    g_autoptr(Rows) refused = rows_new(rows->width);
    if (!remove_rows(writer, rows, why) || !inserter_insert(writer->inserter, rows, refused, why))
        return false;
    if (rows_count(refused) == 0)
        return true;
    if (!writer->held_back)
        writer->held_back = spool_new(HELD_BACK_MEMORY);
    return spool_push(writer->held_back, 0, g_steal_pointer(&refused), why);
}

static Rows *keep_existing(Writer *writer, const Rows *rows, Finding **why)
{
    const Mapping *mapping = writer->map->mapping;
    g_autoptr(Rows) present = rows_new(rows->width);
    if (!reader_fetch(writer->target, writer->map, READ_KEYS, rows, rows_collect, present, why))
        return NULL;
    g_autoptr(GHashTable) index = key_index_new(mapping, present);
    Rows *kept = rows_new(rows->width);
    for (size_t row = 0; row < rows_count(rows); row++)
        if (key_index_find(index, mapping, rows, row, NULL))
            rows_add_row(kept, rows, row);
    return kept;
}

static bool write_rows(Writer *writer, const Rows *rows, Finding **why)
{
    g_autoptr(Rows) existing = NULL;
    if (writer->options.only_existing && !(rows = existing = keep_existing(writer, rows, why)))
        return false;
    if (reinserts(writer))
        return reinsert(writer, rows, why);

    size_t loaded = 0;
    if (writer->loader && rows->length >= SMALLEST_LOAD_BYTES) {
        if (!loader_load(writer->loader, rows, &loaded, why))
            return false;
        if (loaded == rows_count(rows))
            return true;
        g_clear_pointer(&writer->loader, loader_free);
    }
    return inserter_upsert(writer->inserter, rows, loaded, why);
}

bool writer_apply(Writer *writer, ChangeKind kind, const Rows *rows, Finding **why)
{
    return kind == CHANGE_WRITE ? write_rows(writer, rows, why) : delete_keys(writer, rows, why);
}

bool writer_holds_back(const Writer *writer)
{
    return writer->held_back != NULL;
}

static bool insert_held_back(int tag G_GNUC_UNUSED, const Rows *rows, void *inserter, Finding **why)
{
    return inserter_insert(inserter, rows, NULL, why);
}

bool writer_finish(Writer *writer, Finding **why)
{
    g_autoptr(Spool) rows = g_steal_pointer(&writer->held_back);
    if (rows)
        spool_close(rows);
    return !rows || spool_each(rows, insert_held_back, writer->inserter, why);
}

bool writer_find_spellings(Writer *writer, const Rows *rows, Rows *candidates, Finding **why)
{
    const Mapping *mapping = writer->map->mapping;
    if (mapping->fold_field < 0)
        return true;
    g_autoptr(Rows) alike = rows_new(rows->width);
    if (!reader_fetch_alike(writer->target, writer->map, rows, rows_collect, alike, why))
        return false;
    g_autoptr(GHashTable) seen = key_index_new(mapping, rows);
    for (size_t row = 0; row < rows_count(alike); row++)
        if (key_index_add(seen, mapping, alike, row))
            rows_add_row(candidates, alike, row);
    return true;
}
