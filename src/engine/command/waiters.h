/* Commands whose answer depends on work still to come. For the engine's thread. */
#ifndef CTSYNC_ENGINE_COMMAND_WAITERS_H
#define CTSYNC_ENGINE_COMMAND_WAITERS_H
#include "engine/context.h"

/* Everything that was committed before a moment. */
typedef struct {
    int64_t asked_at;
    bool fixed;
    int64_t version;
} Goal;

/* Has everything looked at and tried afresh, so that the answer is no older than the question. */
Goal goal_now(Pipeline *engine);

/* Whether every entity has either got there or stopped. */
bool goal_settled(Pipeline *engine, Goal *goal);

void waiters_add_wait(Pipeline *engine, Request *request);

/* Answers {entities, refused} once those entities were tried. Takes `result`, which may list refusals. */
void waiters_add_trial(Pipeline *engine, Request *request, json_t *result);

void waiters_answer(Pipeline *engine);

/* The session has ended. A `wait` outlasts that if `lasting`; every other waiter is answered. */
void waiters_dismiss(Pipeline *engine, const Finding *reason, bool lasting);
#endif
