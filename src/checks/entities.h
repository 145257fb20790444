/* Checks every entity of a pipeline as the engine would, without changing anything. */
#ifndef CTSYNC_CHECKS_ENTITIES_H
#define CTSYNC_CHECKS_ENTITIES_H
#include "source/sqlserver/server.h"
#include "target/target.h"

/* Either server is NULL when it cannot be reached, and the checks do without it. */
bool check_entities(GPtrArray *findings, const Config *config, Source *source, Target *target, Finding **why);
#endif
