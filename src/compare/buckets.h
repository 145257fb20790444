/* Packed keys with a digest each, sorted into buckets. One block of each bucket stays in memory, and the rest
 * is chained through an unlinked temporary file. One thread uses it at a time. */
#ifndef CTSYNC_COMPARE_BUCKETS_H
#define CTSYNC_COMPARE_BUCKETS_H
#include "common/finding.h"

#include <stdint.h>

typedef struct Buckets Buckets;

typedef struct {
    const uint8_t *key;
    uint32_t length;
    uint64_t digest;
} KeyDigest;

typedef bool (*KeyDigestFunc)(const KeyDigest *entry, void *data, Finding **why);

Buckets *buckets_new(size_t count);
void buckets_free(Buckets *buckets); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Buckets, buckets_free)

bool buckets_add(Buckets *buckets, size_t bucket, const KeyDigest *entry, Finding **why);
size_t buckets_entries(const Buckets *buckets, size_t bucket);
size_t buckets_key_bytes(const Buckets *buckets, size_t bucket);

/* In no particular order. An entry is valid during the call, which must not add to these buckets. */
bool buckets_each(const Buckets *buckets, size_t bucket, KeyDigestFunc func, void *data, Finding **why);
#endif
