/* How far an entity has read, and what proves that the source still has the same history. */
#ifndef CTSYNC_MODEL_CHECKPOINT_H
#define CTSYNC_MODEL_CHECKPOINT_H
#include <stdbool.h>
#include <stdint.h>

#define NO_VERSION (-1)

typedef struct {
    char text[40]; /* the recovery fork; empty where the login cannot read it */
} RecoveryFork;

/* The source database at one moment. */
typedef struct {
    int64_t version; /* NO_VERSION while Change Tracking is off */
    RecoveryFork history;
    bool snapshot_allowed;
    bool auto_cleanup;
    int64_t retention_minutes; /* 0 when unknown */
} FeedHead;

/* A tracked table at one moment. */
typedef struct {
    int64_t object_id;
    int64_t begin_version, min_valid_version; /* NO_VERSION when the table is not tracked, or is hidden */
    int64_t modified;                         /* differs after any ALTER */
    int64_t filled_partitions;                /* how many hold rows */
} CtTableStatus;

typedef struct {
    int64_t version; /* NO_VERSION before the first start, and after copying an untracked table */
    int64_t object_id;
    int64_t begin_version;
    RecoveryFork history;
} Checkpoint;
#endif
