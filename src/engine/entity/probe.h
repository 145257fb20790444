/* Counts a few rows of a target table, since emptying it may leave its fingerprint alone. */
#ifndef CTSYNC_ENGINE_ENTITY_PROBE_H
#define CTSYNC_ENGINE_ENTITY_PROBE_H
#include "state/record.h"

#define PROBE_ROWS 1000

bool probe_is_wanted(const EntityRecord *record, const EntityConfig *config, int64_t source_rows);
/* What is kept of a count, given the record from before it. The rows that rounds remove later count against
 * it. */
int64_t probe_mark(const EntityRecord *record, const EntityConfig *config, int64_t rows);
/* Whether the table has just lost most of its rows. A busy one has some again before the next probe. */
bool probe_shows_loss(const EntityRecord *record, const EntityConfig *config, int64_t mark,
                      int64_t source_rows, int64_t rows);
/* Whether the source's number of rows says how many it should have, so that no mark need be saved. */
bool holds_whole_table(const EntityRecord *record, const EntityConfig *config);
#endif
