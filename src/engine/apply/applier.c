#include "engine/apply/applier.h"

#include "engine/apply/rewrite_keys.h"

#define SPOOL_MEMORY ((size_t)4 << 20)
/* A round beyond this, or beyond max_transaction_mb, commits in pieces, and its position with the last. */
#define PIECE_ROWS 500000

typedef struct {
    Pipeline *engine;
    Share *shares;
    Writer **writers; /* of each share, once it has rows */
    size_t count;
    Spool *candidates; /* possible twins, tagged by share; the source is asked once the harvest is done with
                          it */
    Harvest *reading;
    GThread *reader; /* NULL once it has ended */
    bool open;
    size_t rows, bytes; /* of this piece */
    Share *current;
} Applier;

/* Rows are proved only after they were read, so nothing commits before the harvest has ended well. */
static bool await_proof(Applier *applier, Finding **why)
{
    g_clear_pointer(&applier->reader, g_thread_join);
    if (!applier->reading->failure)
        return true;
    applier->current = applier->reading->culprit;
    return fail(why, g_steal_pointer(&applier->reading->failure));
}

static bool end_piece(Applier *applier, Finding **why)
{
    Pipeline *engine = applier->engine;
    if (applier->rows < PIECE_ROWS && applier->bytes < (size_t)engine->config->max_transaction_mb << 20)
        return true;
    for (size_t i = 0; i < applier->count; i++)
        if (applier->writers[i] && writer_holds_back(applier->writers[i]))
            return true;
    g_mutex_lock(&engine->lock);
    engine->catching_up = true;
    g_mutex_unlock(&engine->lock);
    applier->rows = applier->bytes = 0;
    return await_proof(applier, why) && lease_commit(&engine->lease, engine->target, why) &&
           target_begin(engine->target, why);
}

static bool apply_batch(Applier *applier, size_t index, ChangeKind kind, const Rows *batch, Finding **why)
{
    Pipeline *engine = applier->engine;
    Entity *entity = applier->shares[index].entity;
    applier->current = NULL;
    if (applier->open ? !end_piece(applier, why) : !target_begin(engine->target, why))
        return false;
    applier->open = true;
    applier->current = &applier->shares[index];
    if (!applier->writers[index])
        applier->writers[index] = writer_new(
            engine->target, entity->mapping, entity->table,
            (WriterOptions){ .method = entity->speed.live_method, .batch_rows = entity->speed.batch_rows });

    Writer *writer = applier->writers[index];
    g_autoptr(Rows) candidates = rows_new(batch->width);
    if (!(kind == CHANGE_WRITE ? writer_write(writer, batch, why) : writer_delete(writer, batch, why)) ||
        !writer_find_spellings(writer, batch, candidates, why))
        return false;
    if (rows_count(candidates) &&
        !spool_push(applier->candidates, (int)index, g_steal_pointer(&candidates), why))
        return false;
    applier->rows += rows_count(batch);
    applier->bytes += rows_bytes(batch);
    LOCKED(engine);
    meter_add(&entity->meter, (int64_t)rows_count(batch));
    return true;
}

static bool apply_stream(Applier *applier, Spool *changes, Finding **why)
{
    for (;;) {
        g_autoptr(Rows) batch = NULL;
        int tag;
        if (!spool_take(changes, &tag, &batch, why))
            return false;
        if (!batch)
            return true;
        if (!apply_batch(applier, (size_t)tag / 2, (ChangeKind)(tag % 2), batch, why))
            return false;
    }
}

static bool finish_writers(Applier *applier, Finding **why)
{
    spool_close(applier->candidates);
    for (;;) {
        g_autoptr(Rows) candidates = NULL;
        int index;
        if (!spool_take(applier->candidates, &index, &candidates, why))
            return false;
        if (!candidates)
            break;
        applier->current = &applier->shares[index];
        if (!drop_stale_spellings(applier->engine->source, applier->current->entity, applier->writers[index],
                                  candidates, why))
            return false;
    }
    for (size_t i = 0; i < applier->count; i++) {
        applier->current = &applier->shares[i];
        if (applier->writers[i] && !writer_finish(applier->writers[i], why))
            return false;
    }
    return true;
}

bool apply_changes(Pipeline *engine, Share *shares, size_t count, bool *wrote, Share **culprit, Finding **why)
{
    g_autoptr(Spool) changes = spool_new(SPOOL_MEMORY);
    g_autoptr(Spool) candidates = spool_new(SPOOL_MEMORY);
    g_autofree Writer **writers = g_new0(Writer *, count);
    Harvest reading = {
        .source = engine->source, .clock = engine->clock, .shares = shares, .count = count, .spool = changes
    };
    Applier applier = { .engine = engine,
                        .shares = shares,
                        .writers = writers,
                        .count = count,
                        .candidates = candidates,
                        .reading = &reading,
                        .reader = g_thread_new("harvest", harvest, &reading) };
    bool done =
        apply_stream(&applier, changes, why) && await_proof(&applier, why) && finish_writers(&applier, why);
    reading.abandoned = true;
    g_clear_pointer(&applier.reader, g_thread_join);
    finding_free(reading.failure);

    for (size_t i = 0; i < count; i++)
        writer_free(writers[i]);
    *wrote = applier.open;
    *culprit = done ? NULL : applier.current;
    return done;
}
