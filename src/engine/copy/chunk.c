#include "engine/copy/chunk.h"

#include "model/change.h"
#include "model/key.h"

#define CHUNK_BYTES ((int64_t)2 << 20)

Chunk *chunk_new(const Mapping *mapping, GBytes *after, int64_t limit)
{
    Chunk *chunk = g_new0(Chunk, 1);
    chunk->mapping = mapping;
    chunk->range = (KeyRange){ .after = after ? g_bytes_ref(after) : NULL, .limit = limit };
    chunk->batches = spool_new(CHUNK_BYTES * 3 / 2);
    return chunk;
}

void chunk_free(Chunk *chunk)
{
    g_bytes_unref(chunk->range.after);
    g_bytes_unref(chunk->range.up_to);
    g_bytes_unref(chunk->last);
    spool_free(chunk->batches);
    g_free(chunk);
}

int64_t chunk_next_limit(const Chunk *chunk)
{
    /* It grows by steps, since the next rows may be much larger than these. */
    int64_t fitting = CHUNK_BYTES * chunk->rows / (int64_t)MAX(chunk->bytes, 1);
    return CLAMP(fitting, 1, MAX(chunk->rows, 1) * 16);
}

static bool keep_batch(Rows *batch, void *data, Finding **why)
{
    Chunk *chunk = data;
    chunk->rows += (int64_t)rows_count(batch);
    chunk->bytes += rows_bytes(batch);
    g_bytes_unref(chunk->last);
    chunk->last = key_bytes(chunk->mapping, batch, rows_count(batch) - 1);
    return spool_push(chunk->batches, CHANGE_WRITE, batch, why);
}

bool chunk_read(Chunk *chunk, Source *source, Finding **why)
{
    bool complete = source_read_range(source, chunk->mapping, &chunk->range, keep_batch, chunk, why);
    spool_close(chunk->batches);
    return complete;
}
