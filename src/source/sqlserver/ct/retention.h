/* Findings about a source that is set up: the guarantee in force, cleanup and expiry. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_RETENTION_H
#define CTSYNC_SOURCE_SQLSERVER_CT_RETENTION_H
#include "source/sqlserver/database.h"

Finding *finding_guarantee(const Config *config, bool snapshot_allowed);
Finding *finding_cleanup_off(const Config *config);

/* Cleanup that is off or has fallen far behind. NULL when it is well, or the login cannot tell. */
Finding *check_cleanup(Source *source, const Config *config, const DatabaseState *database);

/* A warning once less than a quarter of the retention is left; otherwise NULL. */
Finding *check_expiry(const Config *config, const char *entity, int64_t seconds_left,
                      int64_t retention_minutes);
#endif
