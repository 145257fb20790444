/* The right to write a pipeline, and the fence on each of its transactions.
 *
 * Taking the lease raises the pipeline's epoch, and so does every commit. A commit must find the epoch where
 * this process left it. A higher one means a successor, and a lower one a target that went back in time. */
#ifndef CTSYNC_TARGET_MYSQL_LEASE_H
#define CTSYNC_TARGET_MYSQL_LEASE_H
#include "db/mysql/connection.h"

/* All connections of the writer share it, from any thread. It ends with the connection that took it. */
typedef struct {
    const char *pipeline;
    _Atomic int64_t sent, confirmed; /* the epochs of the last COMMIT, and of the last that was answered */
} Lease;

/* Creates the state's tables where needed, and fences every earlier transaction, this process's too.
 * Fails with the id "standby" while another process holds the lease. */
bool lease_take(Lease *lease, Target *target, const char *pipeline, Finding **why);
bool lease_is_taken(Target *target, const char *pipeline, bool *taken, Finding **why);

/* Commits the open transaction, unless the fence fails it. The caller rolls back after a failure. */
bool lease_commit(Lease *lease, Target *target, Finding **why);

/* The same test without a write: for DDL, which commits by itself, and for an idle pipeline. */
bool lease_check(Lease *lease, Target *target, Finding **why);
#endif
