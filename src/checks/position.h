/* Whether a saved position may still be read from. */
#ifndef CTSYNC_CHECKS_POSITION_H
#define CTSYNC_CHECKS_POSITION_H
#include "model/finding.h"
#include "model/position.h"

/* NULL when it may. The mark is that of a tracked table. */
Finding *check_position(const char *entity, const Position *position, const TableMark *mark,
                        const SourceClock *clock);

/* The table was emptied or its tracking restarted, although its versions look untouched. */
Finding *finding_silent_reset(const char *entity, const Position *position);
#endif
