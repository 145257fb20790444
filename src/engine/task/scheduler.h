/* Starts each entity's copy, mirror, index build and comparisons, and acts on their ends. */
#ifndef CTSYNC_ENGINE_TASK_SCHEDULER_H
#define CTSYNC_ENGINE_TASK_SCHEDULER_H
#include "engine/context.h"

bool tasks_collect(Replicator *replicator, Finding **why);
bool tasks_start(Replicator *replicator, Finding **why);
#endif
