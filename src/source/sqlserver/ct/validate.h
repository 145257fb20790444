/* Whether a saved position may still be read from. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_VALIDATE_H
#define CTSYNC_SOURCE_SQLSERVER_CT_VALIDATE_H
#include "state/record.h"

/* NULL when it may. The mark is that of a tracked table. */
Finding *check_position(const char *entity, const Checkpoint *position, const CtTableStatus *mark,
                        const FeedHead *clock);

/* A lower bound on the seconds until cleanup may pass a position that was the newest at that Unix time.
 * False when nothing is ever cleaned up, or the retention is unknown. */
bool position_time_left(int64_t current_at, const FeedHead *clock, int64_t *seconds);

/* A tip on the rows that Keep and merge left in the target; NULL when there are none. */
Finding *finding_leftovers(const EntityRecord *record);

/* A warning that the last comparison found unequal rows; NULL when it found none. */
Finding *finding_differing(const EntityRecord *record);

/* A warning that a table loaded for initial_version is yet to be compared; NULL once it has been. */
Finding *finding_load_unproven(const EntityRecord *record);

/* Proposes a repair of the entity. */
Finding *finding_fix_by_repair(Finding *finding, const char *entity);

/* The table was emptied or its tracking restarted, although its versions look untouched. */
Finding *finding_silent_reset(const char *entity, const Checkpoint *position);
#endif
