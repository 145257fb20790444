/* Reads the records of earlier formats. Any process may; the writer then saves them anew, all at once. */
#ifndef CTSYNC_STATE_MIGRATE_H
#define CTSYNC_STATE_MIGRATE_H
#include "common/rows.h"
#include "state/record.h"

/* Brings the details up to today's keys. */
void migrate_details(json_t *details);
/* The rest, once the record has its columns and its details. */
void migrate_record(EntityRecord *record, Cell copied_to);
void migrate_for_entity(EntityRecord *record, const EntityConfig *config);
#endif
