/* All that is saved about one entity. */
#ifndef CTSYNC_MODEL_RECORD_H
#define CTSYNC_MODEL_RECORD_H
#include "model/finding.h"
#include "model/position.h"

typedef enum {
    WORK_NONE,
    WORK_EMPTY,    /* empty the table, then copy */
    WORK_COPY,     /* from copied_to on */
    WORK_MIRROR,   /* compare, and write the differences */
    WORK_INDEX,    /* build the secondary indexes */
    WORK_CATCH_UP, /* one more round makes it Active */
} Work;

/* Something that only a comparison of both sides can settle, from the least to the most serious. */
typedef enum {
    DOUBT_NONE,
    DOUBT_LEFTOVERS,
    DOUBT_LOADED, /* someone else filled the table, for initial_version */
    DOUBT_TARGET_CHANGED,
    DOUBT_SOURCE_RESET,
} Doubt;

typedef struct {
    char *entity;
    char *target;   /* the table that it claims, or NULL */
    json_t *start;  /* a start command that is yet to be carried out, or NULL */
    Finding *error; /* why it stopped, or NULL */

    Position position;
    int64_t current_at; /* Unix time at which the version was last known to be the newest */
    GBytes *witness;    /* a key that existed at the begin version; of use while the position lies there */
    int64_t modified, filled_partitions; /* the source table's, when last seen */
    char *stamp;                         /* the target table's, when last seen */
    json_t *layout;                      /* the mapping as last applied; NULL before the first start */

    Work work;
    Doubt doubt;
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
} Record;

Record *record_new(const char *entity);
Record *record_copy(const Record *record);
void record_free(Record *record); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

/* "hold", "copying", "active" or "error". */
const char *record_state(const Record *record);

GBytes *record_witness(const Record *record); /* NULL once the position has left the begin version */
void record_set_copied(Record *record, GBytes *key, int64_t rows);
/* Has a mirror add the rows that may be missing, and delete none. */
void record_plan_refill(Record *record);
void record_set_error(Record *record, const Finding *error);
void record_set_start(Record *record, json_t *command); /* takes command, which may be NULL */

/* The record of that name, or else the only one that differs in letter case alone; NULL without one. */
Record *records_find(const GPtrArray *records, const char *entity);

/* The members that change seldom, as the stored document. */
char *record_write_details(const Record *record);
bool record_read_details(Record *record, const char *details);
#endif
