/* Checks every entity of a pipeline as the engine would, without changing anything. */
#ifndef CTSYNC_CHECKS_ENTITIES_H
#define CTSYNC_CHECKS_ENTITIES_H
#include "source/sqlserver/server.h"
#include "target/target.h"

typedef struct {
    const Config *config;
    Source *source; /* either is NULL when it cannot be reached, and the checks do without it */
    Target *target;
} Servers;

bool check_entities(GPtrArray *findings, const Servers *servers, Finding **why);
#endif
