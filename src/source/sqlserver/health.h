/* What Change Tracking and ctsync cost the source: sizes, versions and sessions. */
#ifndef CTSYNC_SOURCE_SQLSERVER_HEALTH_H
#define CTSYNC_SOURCE_SQLSERVER_HEALTH_H
#include "source/sqlserver/server.h"

enum { TRACKED_ID, TRACKED_SCHEMA, TRACKED_TABLE, TRACKED_MIN_VALID, TRACKED_BEGIN, TRACKED_CLEANUP };
Rows *source_read_tracked_tables(Source *source, Finding **why);

json_t *source_read_health(Source *source, const Config *config, Finding **why); /* see source_health */
#endif
