/* Rows of a key range, and rows by key. Only SQL Server orders or compares keys; the row filter applies. */
#ifndef CTSYNC_SOURCE_SQLSERVER_TABLE_READER_H
#define CTSYNC_SOURCE_SQLSERVER_TABLE_READER_H
#include "db/tds/connection.h"
#include "model/mapping.h"

#define SOURCE_BATCH_BYTES (512 * 1024)
#define SCAN_TIMEOUT_SECONDS 3600

typedef struct {
    GBytes *after; /* a packed key; NULL starts at the first row */
    GBytes *up_to; /* included; NULL is open-ended */
    int64_t limit; /* rows; 0 is no limit */
} KeyRange;

/* Streams the range in key order, in batches. */
bool source_read_range(Source *source, const Mapping *mapping, const KeyRange *range, RowsFunc on_batch,
                       void *data, Finding **why);

/* The last key among the first range->limit rows of the range; NULL if it is empty. */
bool source_find_boundary(Source *source, const Mapping *mapping, const KeyRange *range, GBytes **boundary,
                          Finding **why);

/* Streams the rows that the source finds for these keys, in its own spelling and in any order. */
bool source_read_keys(Source *source, const Mapping *mapping, const Rows *keys, RowsFunc on_batch, void *data,
                      Finding **why);

typedef enum { ANY_CHANGE, INSERT_OR_DELETE } ChangeFilter;

/* Sets changed[i] for each key that has such a change above the version. */
bool source_keys_changed(Source *source, const Mapping *mapping, const Rows *keys, int64_t since,
                         ChangeFilter filter, bool *changed, Finding **why);

/* Fails when a logical key is NULL or stands in two rows. It scans the table. */
bool source_prove_key(Source *source, const Mapping *mapping, Finding **why);
#endif
