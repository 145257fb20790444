/* What Change Tracking says of the database and of each table, and which tables changed. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_STATUS_H
#define CTSYNC_SOURCE_SQLSERVER_CT_STATUS_H
#include "source/feed.h"
#include "source/sqlserver/server.h"

typedef struct {
    int64_t version; /* NO_VERSION while Change Tracking is off */
    char fork[40];   /* the recovery fork; empty where the login cannot read it */
    bool snapshot_allowed, auto_cleanup;
    int64_t retention_minutes; /* 0 when unknown */
} CtClock;

/* Fails on a read-only secondary, whose answers mean nothing. */
bool ct_read_clock(Source *source, CtClock *clock, Finding **why);

typedef struct {
    int64_t object_id;
    int64_t begin_version, min_valid_version; /* NO_VERSION when the table is not tracked, or is hidden */
    int64_t modified;                         /* differs after any ALTER */
    int64_t filled_partitions;                /* how many hold rows */
} CtTableStatus;

/* Of these tables and of no other: DDL on a table blocks its catalog rows. */
GHashTable *ct_read_statuses(Source *source, const FeedTable *wanted, size_t count, Finding **why);
CtTableStatus ct_find_status(GHashTable *statuses, int64_t object_id);
bool ct_read_status(Source *source, int64_t object_id, CtTableStatus *status, Finding **why);

/* For a batch that reads a table and then proves its position: appends the statement that returns the status
 * as one row, or none when the table is not tracked, and reads that row or NULL. */
void ct_append_status(Statement *statement, const Mapping *mapping);
CtTableStatus ct_take_status(const TdsRow *row);

/* Sets changed[i] for each Mapping with a change above the version, in one batch, which fails as a whole.
 * `may_have_expired` says that one's history was reset or cleaned up to that version. */
bool ct_tables_changed(Source *source, const Mapping *const *mappings, size_t count, int64_t since,
                       bool *changed, bool *may_have_expired, Finding **why);
#endif
