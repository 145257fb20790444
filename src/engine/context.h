/* The engine's shared state, for the files of this folder.
 *
 * Only the engine's thread changes an Engine or an Entity, and it holds `lock` while it changes what other
 * threads read. It reads without the lock; every other thread takes it. Nobody waits on a server under it. */
#ifndef CTSYNC_ENGINE_CONTEXT_H
#define CTSYNC_ENGINE_CONTEXT_H
#include "common/lock.h"
#include "engine/pipeline.h"
#include "source/sqlserver/ct/marks.h"
#include "target/mysql/catalog.h"
#include "target/mysql/lease.h"
#include "target/mysql/state.h"

#define SECONDS(n) ((int64_t)(n)*G_USEC_PER_SEC)
#define MILLISECONDS(n) ((int64_t)(n)*1000)
#define LOCKED(engine) HOLDING(&(engine)->lock)

typedef struct Copy Copy;
typedef struct Copier Copier;
typedef struct Job Job;
typedef struct Pool Pool;

/* Rows a second, fading with time. */
typedef struct {
    double rate;
    int64_t at;
} Meter;

/* The last count of an entity's pending rows. The counting thread writes it, under the lock. */
typedef struct {
    int64_t rows;
    int64_t since, until; /* the versions that it holds for */
    int64_t quiet_at;     /* Unix time at which there were none */
} Pending;

typedef struct {
    EntityConfig *config;
    Speed speed;
    EntityRecord *record; /* as saved, but for a version that advanced with no change */

    Mapping *mapping; /* NULL until it was looked at, and while none can be made */
    TargetTable *table;
    int64_t source_rows;
    int64_t probed_rows; /* in the target, as far as the last probe counted */

    bool stale;       /* both servers' catalogs must be looked at before anything else */
    bool ready;       /* the last look found nothing in its way */
    bool writable;    /* its mapping fits both tables, whatever became of its position */
    bool own_ddl;     /* the next change of the target's stamp is ctsync's doing */
    Finding *trouble; /* a failure that the next look is to explain */
    int failures;     /* in a row */
    int64_t retry_at; /* 0 when no retry is planned */

    Finding *advice;   /* from the last look */
    Finding *obstacle; /* a passing failure that is being retried */

    Copy *copy;
    Job *job;
    bool proven;         /* a round has succeeded since the last look */
    int64_t round_at;    /* when a round last took it in */
    int64_t compared_at; /* when the last finished comparison began */
    bool in_round;
    Meter meter;
    Pending pending;
} Entity;

typedef enum {
    PHASE_CONNECTING,
    PHASE_REPLICATING,
    PHASE_RETRYING,
    PHASE_STANDBY,
    PHASE_SUSPENDED,
    PHASE_STOPPED,
} Phase;

enum { SWEEP_LEASE, SWEEP_MARKS, SWEEP_CATALOG, SWEEP_TARGET, SWEEP_PATTERNS, SWEEP_KINDS };

struct Pipeline {
    GMutex lock;
    GCond wake;
    PipelineMode mode;
    PipelineListener listener;
    GThread *thread;
    char *name;
    Config *config;
    Lease lease;

    /* Other threads write these, under the lock. */
    GQueue inbox; /* Request */
    Config *next_config;
    bool woken, stopping, suspended;
    bool broken_off;      /* by a stop, a reload, a suspend or a resume, since this attempt began */
    Cancel *session_stop; /* ends all work on the source, and the copies */
    Cancel *target_stop;
    GThread *deadline;

    Phase phase;
    bool target_connected;
    Finding *outage;
    Finding *bulk_tip;
    int64_t errors;
    GPtrArray *entities; /* Entity */
    FeedHead clock;
    int64_t clock_at;      /* Unix time */
    int64_t round_started; /* 0 between rounds */
    bool catching_up;

    /* The engine's thread alone uses the rest. */
    Target *target;      /* holds the lease */
    GPtrArray *unlisted; /* the Record of each entity that is not in the pipeline today */
    bool first_run;
    GHashTable *chosen_speeds; /* name -> Speed that a command set; it lasts until a reload */
    int silences;              /* sessions in a row that ended because the source said nothing */
    Source *source;
    Pool *sources;
    Copier *copier;
    GPtrArray *waiters;
    GQueue repairs;
    int64_t polled_at, moved_at, wrote_at, copied_at, saved_at, promoted_at;
    int64_t began_at;      /* of the session */
    int64_t refresh_since; /* an entity with a logical key that was compared earlier is due */
    int64_t poll_due, wishes_due, sweep_due[SWEEP_KINDS];
    size_t next_comparison; /* the entity whose turn it is */
    size_t next_probe;      /* the entity whose target table is looked into next */
};

static inline Entity *engine_entity(const Pipeline *engine, size_t index)
{
    return engine->entities->pdata[index];
}

/* Any thread may call these two; the first without the lock, the second with it. */
void engine_event(Pipeline *engine, const char *level, const char *entity, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void engine_wake(Pipeline *engine);

/* Fails when the session has to begin again. */
bool engine_read_clock(Pipeline *engine, Finding **why);

Pipeline *engine_new(Config *config, PipelineMode mode, PipelineListener listener);
void engine_free(Pipeline *engine);

void meter_add(Meter *meter, int64_t rows);
double meter_read(const Meter *meter);
#endif
