/* What the change table says of keys, without their rows. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_CHANGED_KEYS_H
#define CTSYNC_SOURCE_SQLSERVER_CT_CHANGED_KEYS_H
#include "db/tds/connection.h"
#include "model/mapping.h"

/* Streams the keys with a change above the version, as the change table spells them. */
bool source_read_changed_keys(Source *source, const Mapping *mapping, int64_t since, RowsFunc on_batch,
                              void *data, Finding **why);

/* The oldest net changes above the version, of one key or, with NULL, of any:
 * [{version, operation: I|U|D, key, columns}], where `columns` is null unless they were tracked. */
json_t *source_list_changes(Source *source, const Mapping *mapping, int64_t since, const Rows *key,
                            int64_t limit, Finding **why);
#endif
