/* Counts the pending rows of entities that are behind, on a thread of its own and seldom. */
#ifndef CTSYNC_ENGINE_TASK_PENDING_COUNT_H
#define CTSYNC_ENGINE_TASK_PENDING_COUNT_H
#include "engine/context.h"

/* A thread's function, for an Engine. It returns when the session's stop is raised. */
void *count_pending(void *data);
#endif
