/* One step of a full copy: a short read of a key range, and one target transaction. */
#ifndef CTSYNC_ENGINE_COPY_CHUNK_H
#define CTSYNC_ENGINE_COPY_CHUNK_H
#include "common/spool.h"
#include "source/source.h"

typedef enum { CHUNK_READING, CHUNK_READ, CHUNK_WRITING, CHUNK_WRITTEN } ChunkStage;

typedef struct {
    ChunkStage stage;
    const Mapping *mapping;
    KeyRange range;
    Spool *batches;
    GBytes *last; /* the key that the next chunk comes after; NULL when there is no row */
    int64_t rows;
    size_t bytes;
} Chunk;

Chunk *chunk_new(const Mapping *mapping, GBytes *after, int64_t limit);
void chunk_free(Chunk *chunk);
int64_t chunk_next_limit(const Chunk *chunk); /* how many rows the chunk after this one should take */
bool chunk_read(Chunk *chunk, Source *source, Finding **why);
#endif
