/* The source's half of a round: one snapshot, read into a spool by a thread that never waits on the target.
 */
#ifndef CTSYNC_ENGINE_APPLY_READER_H
#define CTSYNC_ENGINE_APPLY_READER_H
#include "common/spool.h"
#include "engine/context.h"
#include "source/sqlserver/ct/changes.h"

/* One entity's share of a round. The harvest only reads the entity, which holds still meanwhile. */
typedef struct {
    Entity *entity;
    bool changed; /* its changes are read, rather than asked about */
    ChangeCounts counts;
    bool doubtful; /* a reset cannot be ruled out */
} Share;

typedef struct {
    Source *source;
    FeedHead clock;
    Share *shares;
    size_t count;
    Spool *spool;           /* tagged by harvest_tag, and closed at the end */
    _Atomic bool abandoned; /* the writer has failed, so reading on is in vain */

    Finding *failure;
    Share *culprit; /* NULL when the failure is no single entity's */
} Harvest;

static inline int harvest_tag(size_t share, ChangeKind kind)
{
    return (int)(share * 2 + kind);
}

/* A thread's function, for a Harvest. */
void *harvest(void *data);

/* Whether a tracked entity's position holds for this mark; it may ask the source about the witness.
 * Sets *doubtful where only a comparison can tell. */
bool prove_position(Source *source, const Entity *entity, const CtTableStatus *mark, const FeedHead *clock,
                    bool changed, bool *doubtful, Finding **why);
#endif
