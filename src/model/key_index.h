/* Finds rows by the exact spelling of their keys. */
#ifndef CTSYNC_MODEL_KEY_INDEX_H
#define CTSYNC_MODEL_KEY_INDEX_H
#include "model/mapping.h"

GHashTable *key_index_new(const Mapping *mapping, const Rows *rows);

/* False when the key was there already. */
bool key_index_add(GHashTable *index, const Mapping *mapping, const Rows *rows, size_t row);

/* Whether an indexed row has this row's key. `found`, which may be NULL, gets that row's number. */
bool key_index_find(GHashTable *index, const Mapping *mapping, const Rows *rows, size_t row, size_t *found);
#endif
