/* The task that runs one entity's round on connections of its own, where it can hold up no other. */
#ifndef CTSYNC_ENGINE_APPLY_OWN_ROUND_H
#define CTSYNC_ENGINE_APPLY_OWN_ROUND_H
#include "engine/apply/round.h"

typedef struct {
    const FeedClass *feed;
    FeedHead head;
    int64_t head_at;
    int64_t piece_rows;  /* 0 is no limit */
    GPtrArray *trial;    /* packed keys that must be writable before all else is tried, or NULL */
    bool row_failed;     /* they failed for their own values, rather than among other rows */
    bool read_first;     /* as in Round */
    bool prefers_shared; /* if it is quick, it is rolled back, to be committed with the others' changes */

    /* Out. */
    enum { ROUND_FAILED, ROUND_IN_DOUBT, ROUND_SUSPECT, ROUND_ROLLED_BACK, ROUND_COMMITTED } outcome;
    RoundProgress progress;
    char *resume;
    RoundMember member; /* its figures and its failed keys */
    int64_t byte_limit;
    bool slow, too_large, tried_all;
} OwnRound;

TaskSpec own_round_task(OwnRound round); /* refs the trial */
#endif
