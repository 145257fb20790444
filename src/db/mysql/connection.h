/* One connection to MySQL or MariaDB, used by one thread at a time.
 *
 * Each runs in utf8mb4, UTC, READ COMMITTED and ctsync's own strict sql_mode, without foreign key checks.
 * The server drops it after 15 silent seconds, which frees a frozen writer's locks; a background thread
 * pings to hold that off. A failure carries the server's number and words. Its remedy is RECONNECT when the
 * link is lost or the server is read-only or full, RETRY for a deadlock or a lock timeout, otherwise FIX. */
#ifndef CTSYNC_DB_MYSQL_CONNECTION_H
#define CTSYNC_DB_MYSQL_CONNECTION_H
#include "common/cancel.h"
#include "common/rows.h"
#include "config/config.h"
#include "model/mapping.h"

typedef struct Target Target;

typedef struct {
    Flavor flavor;
    char *version;
    char *database; /* NULL when none was named */
    size_t max_packet;
    bool local_infile;
} TargetInfo;

/* Once, before any thread starts. */
void target_library_init(void);

/* Raising stop, which may be NULL, breaks any wait. */
Target *target_connect(const Endpoint *endpoint, const char *purpose, Cancel *cancel, Finding **why);
void target_close(Target *target); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_close)

const TargetInfo *target_info(const Target *target);
bool target_alive(const Target *target);

typedef struct {
    const char *sql;
    size_t length;
    const char *shown; /* what the activity view gets in place of values or a password; NULL shows sql */
    bool slow;         /* DDL or a scan, which may stay silent for any time while the server lives */
    /* For LOAD DATA LOCAL: the only bytes that the server can get, whichever file it asks for. */
    const char *load;
    size_t load_length;
    uint64_t affected, insert_id; /* out */
    unsigned warnings;            /* out */
} TargetStatement;

bool target_run(Target *target, TargetStatement *statement, Finding **why);
bool target_execute(Target *target, const char *sql, Finding **why);
bool target_execute_slow(Target *target, const char *sql, Finding **why);

Rows *target_query(Target *target, const char *sql, Finding **why);

/* Streams a result in batches. Failing in on_batch closes the link, since a result cannot be cancelled. */
bool target_stream(Target *target, const char *sql, RowsFunc on_batch, void *data, Finding **why);

/* A privileged user can write to a read_only server, which is probably a replica, so ctsync asks. MariaDB
 * spells these flags as words, and Aurora marks its readers by the second. */
#define SQL_IS_WRITABLE "CONCAT(@@read_only) IN ('0', 'OFF') AND CONCAT(@@innodb_read_only) IN ('0', 'OFF')"
bool target_check_writable(Target *target, Finding **why);

bool target_begin(Target *target, Finding **why);
bool target_commit(Target *target, Finding **why);
void target_rollback(Target *target);
#endif
