/* The changes to one table since a version. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_CHANGES_H
#define CTSYNC_SOURCE_SQLSERVER_CT_CHANGES_H
#include "source/sqlserver/ct/marks.h"

typedef enum { CHANGE_WRITE, CHANGE_DELETE } ChangeKind; /* a delete comes as a row of keys */
typedef bool (*ChangesFunc)(ChangeKind kind, Rows *batch, void *data, Finding **why); /* owns batch */

typedef struct {
    int64_t inserts, updates, deletes;
} ChangeCounts;

typedef struct {
    int64_t since;
    int64_t until;            /* later changes are delivered too, but left for the next read to count */
    bool hidden_rows_allowed; /* a row that the login cannot see counts as deleted */
    ChangeCounts counts;      /* out */
    CtTableStatus mark;       /* out: taken after the last row */
} ChangeRead;

/* Streams the present state of every changed key. */
bool source_read_changes(Source *source, const Mapping *mapping, ChangeRead *read, ChangesFunc on_batch,
                         void *data, Finding **why);

bool source_count_changes(Source *source, const Mapping *mapping, int64_t since, int64_t *count,
                          Finding **why);

typedef enum { SENTINEL_PRESENT, SENTINEL_VANISHED, SENTINEL_UNCLEAR } SentinelState;

/* Whether the changes above the version account for what became of a key that existed at that version. */
bool ct_check_sentinel(Source *source, const Mapping *mapping, GBytes *key, int64_t since,
                       SentinelState *fate, Finding **why);
#endif
