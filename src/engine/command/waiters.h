/* Commands whose answer depends on work still to come. */
#ifndef CTSYNC_ENGINE_COMMAND_WAITERS_H
#define CTSYNC_ENGINE_COMMAND_WAITERS_H
#include "engine/context.h"

/* Everything that was committed before a moment. */
typedef struct {
    int64_t asked_at;
    bool fixed;
    Position position;
} CatchUpGoal;

/* Has everything watched and tried afresh, so that the answer is no older than the question. */
CatchUpGoal goal_now(Replicator *replicator);
bool goal_settled(Replicator *replicator,
                  CatchUpGoal *goal); /* every entity has either got there or stopped */

/* Answers after the status shows what the command did. Takes the result, which may be NULL. */
void answer(Replicator *replicator, Request *request, CommandResult *result);

void waiters_add_wait(Replicator *replicator, Request *request);
/* Answers once those entities were tried. Takes `result`, which may list refusals. */
void waiters_add_start(Replicator *replicator, Request *request, CommandResult *result);
void waiters_answer(Replicator *replicator);
/* There is no session. A `wait` outlasts that if `lasting`; every other waiter is answered. */
void waiters_dismiss(Replicator *replicator, const Finding *reason, bool lasting);
#endif
