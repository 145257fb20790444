/* What must hold after rows were read, for them to be the table's true rows. Any thread may call. */
#ifndef CTSYNC_SOURCE_SQLSERVER_READ_CHECKS_H
#define CTSYNC_SOURCE_SQLSERVER_READ_CHECKS_H
#include "model/checkpoint.h"
#include "model/mapping.h"
#include "source/sqlserver/visibility.h"

/* A look at the catalog replaces this with the real cause, or finds the change harmless. */
Finding *finding_altered(const char *entity);

/* Fails unless the table is still as it was mapped, with the same masks and visible policies.
 * The mark was taken after the rows of a round; NULL has it read now. */
bool source_confirm_unaltered(Source *source, const EntityConfig *config, const Mapping *mapping,
                              const CtTableStatus *mark, Finding **why);

/* Fails unless it is certain that row-level security hides no row. It may scan the table. What fills a
 * table needs it before its read too, since a policy may be dropped meanwhile. */
bool source_confirm_visible(Source *source, const EntityConfig *config, const Mapping *mapping,
                            Finding **why);

/* Both of those, after a comparison. Unless its result is `relied_on` to fill a table or to delete rows, a
 * table that is too busy to be counted passes: the copy was proved, and a round notices a hidden row. */
bool source_confirm_comparison(Source *source, const EntityConfig *config, const Mapping *mapping,
                               bool relied_on, Finding **why);

/* After a copy's last chunk. It is *in_doubt if rows that are visible now may have been hidden from it. */
bool source_confirm_copy(Source *source, const EntityConfig *config, const Mapping *mapping, const Scan *scan,
                         bool resumed, bool *in_doubt, Finding **why);
#endif
