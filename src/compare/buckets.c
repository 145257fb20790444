#include "compare/buckets.h"

#include "common/spool.h"

#include <string.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 8192,
    ENTRY_HEAD = sizeof(uint64_t) + sizeof(uint32_t),
};

/* A block begins with the place of the one before it, so that memory holds no list of blocks. */
typedef struct {
    off_t offset;
    size_t length; /* 0 when there is no block */
} Place;

typedef struct {
    uint8_t *block;
    size_t used, capacity;
    Place written;
    size_t entries, key_bytes;
} Bucket;

struct Buckets {
    int file;
    off_t file_length;
    size_t count;
    Bucket bucket[];
};

Buckets *buckets_new(size_t count)
{
    Buckets *buckets = g_malloc0(sizeof *buckets + count * sizeof(Bucket));
    buckets->file = -1;
    buckets->count = count;
    for (size_t i = 0; i < count; i++)
        buckets->bucket[i].used = sizeof(Place);
    return buckets;
}

void buckets_free(Buckets *buckets)
{
    if (!buckets)
        return;
    for (size_t i = 0; i < buckets->count; i++)
        g_free(buckets->bucket[i].block);
    if (buckets->file >= 0)
        close(buckets->file);
    g_free(buckets);
}

static bool write_block(Buckets *buckets, Bucket *bucket, Finding **why)
{
    if (buckets->file < 0)
        buckets->file = scratch_open(why);
    memcpy(bucket->block, &bucket->written, sizeof(Place));
    if (buckets->file < 0 ||
        !scratch_transfer(buckets->file, true, bucket->block, bucket->used, buckets->file_length, why))
        return false;
    bucket->written = (Place){ buckets->file_length, bucket->used };
    buckets->file_length += (off_t)bucket->used;
    bucket->used = sizeof(Place);
    return true;
}

bool buckets_add(Buckets *buckets, size_t index, const KeyDigest *entry, Finding **why)
{
    Bucket *bucket = &buckets->bucket[index];
    size_t size = ENTRY_HEAD + entry->length;
    if (bucket->used + size > bucket->capacity && bucket->block && !write_block(buckets, bucket, why))
        return false;
    if (bucket->used + size > bucket->capacity) {
        bucket->capacity = MAX(bucket->used + size, BLOCK_BYTES);
        bucket->block = g_realloc(bucket->block, bucket->capacity);
    }
    uint8_t *out = mempcpy(bucket->block + bucket->used, &entry->digest, sizeof entry->digest);
    out = mempcpy(out, &entry->length, sizeof entry->length);
    memcpy(out, entry->key, entry->length);
    bucket->used += size;
    bucket->entries++;
    bucket->key_bytes += entry->length;
    return true;
}

size_t buckets_entries(const Buckets *buckets, size_t bucket)
{
    return buckets->bucket[bucket].entries;
}

size_t buckets_key_bytes(const Buckets *buckets, size_t bucket)
{
    return buckets->bucket[bucket].key_bytes;
}

static bool each_in_block(const uint8_t *block, size_t length, KeyDigestFunc func, void *data, Finding **why)
{
    for (size_t at = sizeof(Place); at < length;) {
        KeyDigest entry = { .key = block + at + ENTRY_HEAD };
        memcpy(&entry.digest, block + at, sizeof entry.digest);
        memcpy(&entry.length, block + at + sizeof entry.digest, sizeof entry.length);
        if (!func(&entry, data, why))
            return false;
        at += ENTRY_HEAD + entry.length;
    }
    return true;
}

bool buckets_each(const Buckets *buckets, size_t index, KeyDigestFunc func, void *data, Finding **why)
{
    const Bucket *bucket = &buckets->bucket[index];
    if (!each_in_block(bucket->block, bucket->used, func, data, why))
        return false;
    g_autofree uint8_t *block = g_malloc(bucket->capacity);
    for (Place place = bucket->written; place.length > 0; memcpy(&place, block, sizeof place))
        if (!scratch_transfer(buckets->file, false, block, place.length, place.offset, why) ||
            !each_in_block(block, place.length, func, data, why))
            return false;
    return true;
}
