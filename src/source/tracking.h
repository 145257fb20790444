/* Change Tracking: versions, the marks that prove a position, and the changes since one. */
#ifndef CTSYNC_SOURCE_TRACKING_H
#define CTSYNC_SOURCE_TRACKING_H
#include "model/mapping.h"
#include "model/position.h"
#include "source/connection.h"

/* Connects for reading rows. A read-only secondary is refused, and reads use snapshots where allowed. */
Source *source_connect_reader(const Endpoint *endpoint, const char *purpose, Stop *stop, SourceClock *clock,
                              Finding **why);

/* Fails on a read-only secondary, whose answers mean nothing. */
bool source_read_clock(Source *source, SourceClock *clock, Finding **why);

/* The marks of all tracked tables that the login sees. */
GHashTable *source_read_marks(Source *source, Finding **why);
TableMark marks_find(GHashTable *marks, int64_t object_id);
bool source_read_mark(Source *source, int64_t object_id, TableMark *mark, Finding **why);

bool source_begin(Source *source, Finding **why);
bool source_end(Source *source, Finding **why);

/* Sets changed[i] for each Mapping with a change above the version, in one batch, which fails as a whole.
 * `near_floor` says that some table's history was reset or cleaned up to that version. */
bool source_tables_changed(Source *source, const Mapping *const *mappings, size_t count, int64_t since,
                           bool *changed, bool *near_floor, Finding **why);

typedef enum { CHANGE_WRITE, CHANGE_DELETE } ChangeKind; /* a delete comes as a row of keys */
typedef bool (*ChangesFunc)(ChangeKind kind, Rows *batch, void *data, Finding **why); /* owns batch */

typedef struct {
    int64_t inserts, updates, deletes;
} ChangeCounts;

typedef struct {
    int64_t since;
    int64_t until; /* later changes are delivered too, but left for the next read to count */
    bool in_snapshot;
    ChangeCounts counts; /* out */
    TableMark mark;      /* out: taken after the last row */
} ChangeRead;

/* Streams the present state of every changed key. */
bool source_read_changes(Source *source, const Mapping *mapping, ChangeRead *read, ChangesFunc on_batch,
                         void *data, Finding **why);

bool source_count_changes(Source *source, const Mapping *mapping, int64_t since, int64_t *count,
                          Finding **why);

typedef enum { WITNESS_STANDS, WITNESS_VANISHED, WITNESS_UNCLEAR } WitnessFate;

/* Whether the changes above the version account for what became of a key that existed at that version. */
bool source_ask_witness(Source *source, const Mapping *mapping, GBytes *key, int64_t since, WitnessFate *fate,
                        Finding **why);
#endif
