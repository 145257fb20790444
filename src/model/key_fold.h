/* Hashes keys so that any two which the source might call equal get the same hash.
 * The hashes are stored in the target: a change here needs a new FOLD_VERSION. */
#ifndef CTSYNC_MODEL_KEY_FOLD_H
#define CTSYNC_MODEL_KEY_FOLD_H
#include <stddef.h>
#include <stdint.h>

#define FOLD_VERSION 1
#define FOLD_START UINT64_C(0xCBF29CE484222325)

/* Each adds one value to the hash. */
uint64_t fold_exact(uint64_t hash, const char *data, size_t length);
uint64_t fold_binary(uint64_t hash, const char *data, size_t length);
uint64_t fold_text(uint64_t hash, const char *text, size_t length, const char *collation); /* valid UTF-8 */
#endif
