/* Looks at a whole pipeline. Each call opens its own connections and waits on them. */
#ifndef CTSYNC_CHECKS_PIPELINE_H
#define CTSYNC_CHECKS_PIPELINE_H
#include "source/connection.h"

/* The EntityConfig of every listed table and of every table that the patterns match today. */
GPtrArray *pipeline_entities(Source *source, const Config *config, Finding **why);

/* The findings for both servers and every entity. A server that cannot be reached is one of them. */
GPtrArray *check_pipeline(const Config *config, Stop *stop);

/* Retention, versions, side tables and ctsync's own sessions. */
json_t *source_health(const Config *config, Stop *stop, Finding **why);

/* Runs a fix of the kind FIX_ON_SOURCE or FIX_ON_TARGET, as the pipeline's login when user is NULL.
 * Fails with the id "admin-needed" when that login may not. */
bool apply_fix(const Config *config, FixKind kind, const char *sql, const char *user, const char *password,
               Stop *stop, Finding **why);
#endif
