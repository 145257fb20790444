/* Undoes the setup on the source. */
#ifndef CTSYNC_SOURCE_SQLSERVER_SETUP_TEARDOWN_H
#define CTSYNC_SOURCE_SQLSERVER_SETUP_TEARDOWN_H
#include "source/sqlserver/server.h"
#include "source/sqlserver/setup/setup_log.h"

typedef struct {
    /* The steps, in order. What has to stay is a tip whose fix is not a step. */
    GPtrArray *findings;
    GPtrArray *remains; /* Remain: all that is there now, whether or not a step removes it */
    bool complete;      /* the login sees the whole database */
} TeardownPlan;

typedef struct {
    const Finding *kept; /* why it stays; NULL if a step would remove it */
    SetupMarkKind kind;
    char *name; /* of the table, schema, user or login; NULL for the database */
} Remain;

bool plan_teardown(TeardownPlan *plan, Source *source, const Config *config, const GPtrArray *entities,
                   Finding **why);
void teardown_plan_clear(TeardownPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TeardownPlan, teardown_plan_clear)
#endif
