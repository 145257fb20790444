/* All that is saved about one entity. */
#ifndef CTSYNC_STATE_RECORD_H
#define CTSYNC_STATE_RECORD_H
#include "common/finding.h"
#include "model/checkpoint.h"

typedef enum {
    STAGE_LIVE,
    STAGE_EMPTYING,    /* empty the table, then copy */
    STAGE_COPYING,     /* from copied_to on */
    STAGE_MIRRORING,   /* compare, and write the differences */
    STAGE_INDEXING,    /* build the secondary indexes */
    STAGE_CATCHING_UP, /* one more round makes it Active */
} Stage;

/* Something that only a comparison of both sides can settle, from the least to the most serious. */
typedef enum {
    VERIFY_NONE,
    VERIFY_LEFTOVERS,
    VERIFY_LOADED, /* someone else filled the table, for initial_version */
    VERIFY_TARGET_CHANGED,
    VERIFY_SOURCE_RESET,
} VerifyReason;

typedef struct {
    char *entity;
    char *target;   /* the table that it claims, or NULL */
    json_t *start;  /* a start command that is yet to be carried out, or NULL */
    Finding *error; /* why it stopped, or NULL */

    Checkpoint position;
    int64_t current_at; /* Unix time at which the version was last known to be the newest */
    GBytes *witness;    /* a key that existed at the begin version; of use while the position lies there */
    int64_t modified, filled_partitions; /* the source table's, when last seen */
    char *stamp;                         /* the target table's, when last seen */
    json_t *layout;                      /* the mapping as last applied; NULL before the first start */

    Stage work;
    VerifyReason doubt;
    GBytes *copied_to;
    int64_t copied_rows;
    int64_t leftovers;   /* rows that a merge kept and the source lacks */
    int64_t differences; /* other rows that the last comparison found unequal */

    int64_t inserts, updates, deletes;
    int64_t verified_at; /* Unix time at which it was last started or verified, or 0 */
    int64_t applied_at;  /* Unix time of the last change applied, or 0 */

    bool held;
    bool halted;    /* only a new start clears the error, since its evidence may not last */
    bool follows;   /* its version is the pipeline's, where that is higher */
    bool merging;   /* rows that were in the table before the copy stay there */
    bool refilling; /* the copy or mirror rewrites rows that ctsync put there, and deletes none */
    bool consented; /* the mirror may delete any number of rows */
    bool partial;   /* started from Now, so older rows are absent on purpose */
} EntityRecord;

EntityRecord *record_new(const char *entity);
EntityRecord *record_copy(const EntityRecord *record);
void record_free(EntityRecord *record); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EntityRecord, record_free)

/* "hold", "copying", "active" or "error". */
const char *record_state(const EntityRecord *record);

GBytes *record_witness(const EntityRecord *record); /* NULL once the position has left the begin version */
void record_set_copied(EntityRecord *record, GBytes *key, int64_t rows);
/* Has a mirror add the rows that may be missing, and delete none. */
void record_plan_refill(EntityRecord *record);
void record_set_error(EntityRecord *record, const Finding *error);
void record_set_start(EntityRecord *record, json_t *command); /* takes command, which may be NULL */

/* The record of that name, or else the only one that differs in letter case alone; NULL without one. */
EntityRecord *records_find(const GPtrArray *records, const char *entity);

/* The members that change seldom, as the stored document. */
char *record_write_details(const EntityRecord *record);
bool record_read_details(EntityRecord *record, const char *details);
#endif
