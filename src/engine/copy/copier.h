/* Runs the full copies on worker threads. The engine's thread calls these.
 *
 * A copy is one line of chunks in key order. They are read and written in parallel, and the saved progress is
 * the last key up to which all have been committed; a chunk beyond it is merely written again after a crash.
 */
#ifndef CTSYNC_ENGINE_COPY_COPIER_H
#define CTSYNC_ENGINE_COPY_COPIER_H
#include "engine/context.h"

Copier *copier_new(Pipeline *engine);
void copier_free(Copier *copier); /* after the session's stop was raised and every copy ended */

/* Begins or resumes the entity's copy, unless enough others are running. */
void copier_begin(Copier *copier, Entity *entity);

/* Waits for the chunks being written, drops the rest, and puts the progress in the entity's record. */
void copier_end(Copier *copier, Entity *entity);

bool copier_busy(const Copier *copier);
void copier_trim(Copier *copier); /* closes its connections when no copy runs */
void copier_set_speed(Copier *copier, Entity *entity);

/* Lets no new chunk begin, and says whether none is under way; only then may other writes reach the table. */
bool copier_close_gate(Copier *copier, Entity *entity);
void copier_open_gate(Copier *copier, Entity *entity);

typedef struct {
    int64_t rows;        /* committed, in all */
    int64_t rows_before; /* when this run of the copy began */
    double rate;
    bool finished;
    bool in_doubt; /* it has read fewer rows than the table holds */
    const Finding *failure;
} CopyProgress;

CopyProgress copy_progress(const Copy *copy); /* under the engine's lock */
#endif
