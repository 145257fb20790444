/* What must hold after rows were read, for them to be the table's true rows. Any thread may call. */
#ifndef CTSYNC_ENGINE_PROOF_H
#define CTSYNC_ENGINE_PROOF_H
#include "model/mapping.h"
#include "model/position.h"
#include "source/connection.h"

/* A look at the catalog replaces this with the real cause, or finds the change harmless. */
Finding *finding_altered(const char *entity);

/* Fails unless the table is still as it was mapped, masks included.
 * The mark was taken after the rows; NULL has it read now. */
bool prove_unaltered(Source *source, const EntityConfig *config, const Mapping *mapping,
                     const TableMark *mark, Finding **why);

/* Fails when row-level security hides rows from a reader that has just seen so many. */
bool prove_all_visible(Source *source, const EntityConfig *config, const Mapping *mapping, int64_t rows_seen,
                       Finding **why);
#endif
