/* Moves each entity's copy, mirror, index build and comparisons along. For the engine's thread. */
#ifndef CTSYNC_ENGINE_TASK_SCHEDULER_H
#define CTSYNC_ENGINE_TASK_SCHEDULER_H
#include "engine/context.h"

bool tend_entities(Pipeline *engine, Finding **why);
#endif
