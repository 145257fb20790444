#include "engine/rewrite.h"

#include "engine/proof.h"
#include "model/key.h"
#include "model/spool.h"
#include "source/reading.h"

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

bool drop_twins(Source *source, const Mapping *mapping, Writer *writer, const Rows *suspects, Finding **why)
{
    g_autoptr(Rows) twins = look_up(source, mapping, suspects, NULL, why);
    return twins && writer_delete(writer, twins, why);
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

bool rewrite_keys(Engine *engine, Entity *entity, const Rows *keys, size_t *written, Finding **why)
{
    const Mapping *mapping = entity->mapping;
    g_autoptr(Spool) rows = spool_new(MEMORY_LIMIT);
    g_autoptr(Rows) absent = look_up(engine->source, mapping, keys, rows, why);
    if (!absent || !prove_unaltered(engine->source, entity->config, mapping, NULL, why))
        return false;

    WriterOptions options = { .method = entity->speed.live_method, .batch_rows = entity->speed.batch_rows };
    g_autoptr(Writer) writer = writer_new(engine->target, mapping, entity->table, options);
    g_autoptr(Rows) suspects = rows_new(keys->width);
    size_t count = 0;
    bool done = state_begin(engine->target, &engine->lease, why) && writer_delete(writer, absent, why) &&
                writer_find_twins(writer, keys, suspects, why) &&
                drop_twins(engine->source, mapping, writer, suspects, why) &&
                write_found(writer, rows, &count, why) && writer_finish(writer, why) &&
                target_commit(engine->target, why);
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
