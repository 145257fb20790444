/* What the change table says of keys, without their rows. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_CHANGED_KEYS_H
#define CTSYNC_SOURCE_SQLSERVER_CT_CHANGED_KEYS_H
#include "source/sqlserver/server.h"

/* As in FeedClass. Keys come as the change table spells them. */
bool ct_count_changes(Source *source, const Mapping *mapping, Position since, int64_t *count, Finding **why);
bool ct_changed_keys(Source *source, const Mapping *mapping, Position since, RowsFunc on_batch, void *data,
                     Finding **why);
json_t *ct_list_changes(Source *source, const Mapping *mapping, Position since, const Rows *key,
                        int64_t limit, Finding **why);

typedef enum { ANY_CHANGE, INSERT_OR_DELETE } ChangeFilter;

/* Sets changed[i] for each key that has such a change above the version. */
bool ct_keys_changed(Source *source, const Mapping *mapping, const Rows *keys, int64_t since,
                     ChangeFilter filter, bool *changed, Finding **why);
#endif
