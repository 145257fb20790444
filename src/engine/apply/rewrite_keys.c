#include "engine/apply/rewrite_keys.h"

#include "common/spool.h"
#include "model/key.h"
#include "source/sqlserver/read_checks.h"
#include "source/sqlserver/table_reader.h"
#include "target/mysql/reader.h"

#define MEMORY_LIMIT ((size_t)4 << 20)

typedef struct {
    const Mapping *mapping;
    GHashTable *spellings;
    Spool *rows; /* NULL keeps the spellings alone */
} Found;

static bool note_found(Rows *batch, void *data, Finding **why)
{
    Found *found = data;
    for (size_t i = 0; i < rows_count(batch); i++)
        g_hash_table_add(found->spellings, key_bytes(found->mapping, batch, i));
    if (found->rows)
        return spool_push(found->rows, 0, batch, why);
    rows_free(batch);
    return true;
}

/* The keys that did not come back in just that spelling. */
static Rows *look_up(Source *source, const Mapping *mapping, const Rows *keys, Spool *rows, Finding **why)
{
    g_autoptr(GHashTable) spellings =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    Found found = { mapping, spellings, rows };
    if (!source_read_keys(source, mapping, keys, note_found, &found, why))
        return NULL;
    Rows *absent = rows_new(keys->width);
    for (size_t i = 0; i < rows_count(keys); i++) {
        g_autoptr(GBytes) key = key_bytes(mapping, keys, i);
        if (!g_hash_table_contains(spellings, key))
            rows_add_row(absent, keys, i);
    }
    return absent;
}

bool drop_stale_spellings(Source *source, const Entity *entity, Writer *writer, const Rows *candidates,
                          Finding **why)
{
    g_autoptr(Rows) absent = look_up(source, entity->mapping, candidates, NULL, why);
    if (!absent || rows_count(absent) == 0)
        return absent != NULL;
    /* A key that is only alike, and has not changed, is absent because it is hidden. */
    g_autofree bool *changed = g_new(bool, rows_count(absent));
    if (!source_keys_changed(source, entity->mapping, absent, entity->record->position.version, ANY_CHANGE,
                             changed, why))
        return false;
    g_autoptr(Rows) twins = rows_new(absent->width);
    for (size_t i = 0; i < rows_count(absent); i++)
        if (changed[i])
            rows_add_row(twins, absent, i);
    return writer_delete(writer, twins, why);
}

/* Adds the other spellings that the target has of these keys, and the source has not. */
static bool add_twins(Source *source, const Mapping *mapping, Writer *writer, const Rows *keys, Rows *absent,
                      Finding **why)
{
    g_autoptr(Rows) candidates = rows_new(keys->width);
    Rows *twins = writer_find_spellings(writer, keys, candidates, why)
                      ? look_up(source, mapping, candidates, NULL, why)
                      : NULL;
    return twins && reader_collect(twins, absent, why);
}

static bool write_found(Writer *writer, Spool *rows, size_t *written, Finding **why)
{
    spool_close(rows);
    for (;;) {
        g_autoptr(Rows) batch = NULL;
        int tag;
        if (!spool_take(rows, &tag, &batch, why))
            return false;
        if (!batch)
            return true;
        if (!writer_write(writer, batch, why))
            return false;
        *written += rows_count(batch);
    }
}

bool rewrite_keys(Pipeline *engine, Entity *entity, const Rows *keys, Absent absent, size_t *written,
                  Finding **why)
{
    const Mapping *mapping = entity->mapping;
    Source *source = engine->source;
    WriterOptions options = { .method = entity->speed.live_method, .batch_rows = entity->speed.batch_rows };
    g_autoptr(Writer) writer = writer_new(engine->target, mapping, entity->table, options);
    g_autoptr(Spool) rows = spool_new(MEMORY_LIMIT);
    g_autoptr(Rows) gone = look_up(source, mapping, keys, rows, why);
    if (!gone)
        return false;
    if (absent == ABSENT_KEEP)
        rows_truncate(gone, 0);
    else if (!add_twins(source, mapping, writer, keys, gone, why))
        return false;
    if (!source_confirm_unaltered(source, entity->config, mapping, NULL, why) ||
        (absent == ABSENT_PROVE && rows_count(gone) > 0 &&
         !source_confirm_visible(source, entity->config, mapping, why)))
        return false;

    size_t count = 0;
    bool done = target_begin(engine->target, why) && writer_delete(writer, gone, why) &&
                write_found(writer, rows, &count, why) && writer_finish(writer, why) &&
                lease_commit(&engine->lease, engine->target, why);
    if (!done) {
        target_rollback(engine->target);
        return false;
    }
    if (written)
        *written = count;
    LOCKED(engine);
    meter_add(&entity->meter, (int64_t)rows_count(keys));
    return true;
}
