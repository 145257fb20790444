/* Findings about a source that is set up: the guarantee in force, and cleanup. */
#ifndef CTSYNC_CHECKS_UPKEEP_H
#define CTSYNC_CHECKS_UPKEEP_H
#include "source/database.h"

Finding *finding_guarantee(const Config *config, bool snapshot_allowed);
Finding *finding_cleanup_off(const Config *config);

/* Cleanup that is off or has fallen far behind. NULL when it is well, or the login cannot tell. */
Finding *check_cleanup(Source *source, const Config *config, const DatabaseState *database);
#endif
