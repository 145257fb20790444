/* A pipeline's saved state, in the _ctsync_* tables of the target database. */
#ifndef CTSYNC_TARGET_STATE_H
#define CTSYNC_TARGET_STATE_H
#include "model/position.h"
#include "target/connection.h"

typedef enum {
    WORK_NONE,
    WORK_EMPTY,    /* empty the table, then copy */
    WORK_COPY,     /* from copied_to on */
    WORK_MIRROR,   /* compare, and write the differences */
    WORK_INDEX,    /* build the secondary indexes */
    WORK_CATCH_UP, /* one more round makes it Active */
} Work;

typedef struct {
    char *entity;
    char *target; /* the table that it claims; NULL before the first start */
    bool held;
    Finding *error; /* why it stopped, or NULL */
    Position position;
    bool follows;       /* its version is the pipeline's, where that is higher */
    int64_t current_at; /* Unix time at which the version was last known to be the newest */
    GBytes *witness;    /* a key that existed at the begin version, while the position still lies there */
    int64_t modified;   /* the source table's, when last seen */

    Work work;
    GBytes *copied_to;
    int64_t copied_rows;
    bool merging;   /* the copy found rows in the table */
    bool consented; /* the mirror may delete any number of rows */
    bool partial;   /* started from Now, so older rows are absent on purpose */
    bool has_rows;  /* the table was not empty when last seen */
    char *audit;    /* the id of a doubt that only a comparison settles, or NULL */
    json_t *layout; /* the mapping as last applied; NULL before the first start */
    char *stamp;    /* the target table's, when last seen */

    int64_t inserts, updates, deletes;
    int64_t applied_at; /* Unix time of the last change applied, or 0 */
} Record;

Record *record_new(const char *entity);
Record *record_copy(const Record *record);
void record_free(Record *record); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

/* "hold", "copying", "active" or "error". */
const char *record_state(const Record *record);

/* The record of that name, or else the only one that differs in letter case alone; NULL without one. */
Record *records_find(const GPtrArray *records, const char *entity);

/* Reading takes no lock and creates nothing. Records come with the pipeline's version worked in. */
GPtrArray *state_load(Target *target, const char *pipeline, Finding **why);
bool state_load_one(Target *target, const char *pipeline, const char *entity, Record **record, Finding **why);
bool state_has_writer(Target *target, const char *pipeline, bool *running, Finding **why);

/* The other pipeline or entity that has claimed the table, as a finding; NULL in *clash when none has. */
bool state_find_claim(Target *target, const char *pipeline, const char *entity, const char *table,
                      Finding **clash, Finding **why);

/* A start or pause command, as JSON, that waits for the pipeline's writer. */
typedef struct {
    int64_t id;
    json_t *command;
} Wish;

bool state_add_wish(Target *target, const char *pipeline, const json_t *command, Finding **why);
GPtrArray *state_load_wishes(Target *target, const char *pipeline, Finding **why);

/* The right to write. It ends with the connection that took it. */
typedef struct {
    const char *pipeline;
    int64_t epoch;
} Lease;

/* Creates the tables where needed and fences every earlier writer. Fails with the id "standby" while another
 * process holds the lease. */
bool state_take_lease(Target *target, const char *pipeline, Lease *lease, Finding **why);

/* Begins a transaction that commits only while the lease is the newest. What follows goes inside one. */
bool state_begin(Target *target, const Lease *lease, Finding **why);
bool state_save(Target *target, const Lease *lease, const Record *record, Finding **why);
bool state_save_position(Target *target, const Lease *lease, const Record *record, Finding **why);
bool state_save_copied(Target *target, const Lease *lease, const char *entity, GBytes *key, int64_t rows,
                       Finding **why);
bool state_save_version(Target *target, const Lease *lease, int64_t version, int64_t current_at,
                        Finding **why);
bool state_drop_wish(Target *target, int64_t id, Finding **why);
bool state_forget(Target *target, const Lease *lease, const char *entity, Finding **why);
#endif
