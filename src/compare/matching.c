#include "compare/matching.h"

#include "compare/digest.h"
#include "model/key.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FAN_OUT = 64,
    DEEPEST_SPLIT = 6,         /* only one key in countless rows could get this far */
    TABLE_BYTES = 1536 * 1024, /* a bucket that needs more is split again */
};

typedef struct {
    uint64_t digest;
    uint32_t key_start;
    uint32_t length : 30, used : 1, matched : 1;
} Occupant;

/* The target's side of one bucket, by open addressing. */
typedef struct {
    Occupant *places;
    size_t size;
    GByteArray *keys;
    Cancel *cancel;
    MismatchFunc on_mismatch;
    void *data;
} Join;

typedef struct {
    Buckets *into;
    unsigned depth;
} Split;

Buckets *matching_side_new(void)
{
    return buckets_new(FAN_OUT);
}

static bool distribute(const KeyDigest *entry, void *data, Finding **why)
{
    const Split *split = data;
    uint64_t hash = XXH3_64bits_withSeed(entry->key, entry->length, split->depth);
    return buckets_add(split->into, hash % FAN_OUT, entry, why);
}

bool matching_add_rows(Buckets *side, const Mapping *mapping, const Rows *rows, Finding **why)
{
    g_autoptr(GByteArray) key = g_byte_array_new();
    Split split = { side, 0 };
    for (size_t row = 0, count = rows_count(rows); row < count; row++) {
        key->len = 0;
        key_pack(mapping, rows, row, key);
        KeyDigest entry = { key->data, key->len, digest_row(mapping, rows, row) };
        if (!distribute(&entry, &split, why))
            return false;
    }
    return true;
}

static size_t places_for(size_t entries)
{
    return entries + entries / 2 + 1;
}

/* Where the key is, or the free place where it belongs. */
static Occupant *find_place(const Join *join, const KeyDigest *entry)
{
    uint64_t hash = XXH3_64bits_withSeed(entry->key, entry->length, DEEPEST_SPLIT + 1) >> 32;
    for (size_t at = (hash * join->size) >> 32;; at = at + 1 < join->size ? at + 1 : 0) {
        Occupant *place = &join->places[at];
        if (!place->used || (place->length == entry->length &&
                             memcmp(join->keys->data + place->key_start, entry->key, entry->length) == 0))
            return place;
    }
}

static bool hold_target_entry(const KeyDigest *entry, void *data, Finding **why)
{
    Join *join = data;
    Occupant *place = find_place(join, entry);
    if (place->used)
        return join->on_mismatch(DIFFERENCE_EXTRA, entry, join->data, why);
    *place = (Occupant){
        .digest = entry->digest, .key_start = join->keys->len, .length = entry->length, .used = 1
    };
    g_byte_array_append(join->keys, entry->key, entry->length);
    return true;
}

static bool match_source_entry(const KeyDigest *entry, void *data, Finding **why)
{
    Join *join = data;
    Occupant *place = find_place(join, entry);
    if (!place->used)
        return join->on_mismatch(DIFFERENCE_MISSING, entry, join->data, why);
    place->matched = 1;
    return place->digest == entry->digest || join->on_mismatch(DIFFERENCE_DIFFERENT, entry, join->data, why);
}

static bool join_bucket(Join *join, const Buckets *source, const Buckets *target, size_t bucket,
                        Finding **why)
{
    join->size = places_for(buckets_entries(target, bucket));
    g_autofree Occupant *places = join->places = g_new0(Occupant, join->size);
    g_autoptr(GByteArray) keys = join->keys = g_byte_array_sized_new(buckets_key_bytes(target, bucket) + 1);
    if (!buckets_each(target, bucket, hold_target_entry, join, why) ||
        !buckets_each(source, bucket, match_source_entry, join, why))
        return false;
    for (const Occupant *place = places; place < places + join->size; place++) {
        if (!place->used || place->matched)
            continue;
        KeyDigest entry = { keys->data + place->key_start, place->length, place->digest };
        if (!join->on_mismatch(DIFFERENCE_EXTRA, &entry, join->data, why))
            return false;
    }
    return true;
}

static bool join_sides(Join *join, const Buckets *source, const Buckets *target, unsigned depth,
                       Finding **why)
{
    for (size_t bucket = 0; bucket < FAN_OUT; bucket++) {
        size_t bytes = places_for(buckets_entries(target, bucket)) * sizeof(Occupant) +
                       buckets_key_bytes(target, bucket);
        if (!cancel_check(join->cancel, why))
            return false;
        if (bytes <= TABLE_BYTES || depth == DEEPEST_SPLIT) {
            if (!join_bucket(join, source, target, bucket, why))
                return false;
            continue;
        }
        g_autoptr(Buckets) finer_source = matching_side_new(), finer_target = matching_side_new();
        if (!buckets_each(source, bucket, distribute, &(Split){ finer_source, depth + 1 }, why) ||
            !buckets_each(target, bucket, distribute, &(Split){ finer_target, depth + 1 }, why) ||
            !join_sides(join, finer_source, finer_target, depth + 1, why))
            return false;
    }
    return true;
}

bool matching_run(const Buckets *source, const Buckets *target, Cancel *cancel, MismatchFunc on_mismatch,
                  void *data, Finding **why)
{
    Join join = { .cancel = cancel, .on_mismatch = on_mismatch, .data = data };
    return join_sides(&join, source, target, 0, why);
}
