/* Moves each entity's copy, mirror, index build and comparisons along. For the engine's thread. */
#ifndef CTSYNC_ENGINE_TEND_H
#define CTSYNC_ENGINE_TEND_H
#include "engine/core.h"

bool tend_entities(Engine *engine, Finding **why);
#endif
