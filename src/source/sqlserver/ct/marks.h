/* Change Tracking: versions, the marks that prove a position, and which tables changed. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_MARKS_H
#define CTSYNC_SOURCE_SQLSERVER_CT_MARKS_H
#include "db/tds/connection.h"
#include "model/checkpoint.h"
#include "model/mapping.h"

/* Connects for reading rows. A read-only secondary is refused, and reads use snapshots where allowed. */
Source *source_connect_reader(const Endpoint *endpoint, const char *purpose, Cancel *cancel, FeedHead *clock,
                              Finding **why);

/* Fails on a read-only secondary, whose answers mean nothing. */
bool source_read_clock(Source *source, FeedHead *clock, Finding **why);

/* The marks of these tables, which may be NULL, and of no other: DDL on a table blocks its catalog rows. */
GHashTable *source_read_marks(Source *source, const GPtrArray *tables, Finding **why);
CtTableStatus marks_find(GHashTable *marks, int64_t object_id);
bool source_read_mark(Source *source, int64_t object_id, CtTableStatus *mark, Finding **why);

bool source_set_lock_timeout(Source *source, int milliseconds, Finding **why);
bool source_begin(Source *source, Finding **why);
bool source_end(Source *source, Finding **why);

/* Sets changed[i] for each Mapping with a change above the version, in one batch, which fails as a whole.
 * `may_have_expired` says that one's history was reset or cleaned up to that version. */
bool source_tables_changed(Source *source, const Mapping *const *mappings, size_t count, int64_t since,
                           bool *changed, bool *may_have_expired, Finding **why);

/* For a batch that reads a table and then proves its position: appends the statement that returns the mark
 * as one row, or none when the table is not tracked, and reads that row or NULL. */
void tracking_append_mark(Statement *statement, const Mapping *mapping);
CtTableStatus tracking_take_mark(const SourceRow *row);
#endif
