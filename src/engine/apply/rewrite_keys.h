/* Makes single keys of the target equal to the source. For the engine's thread, between rounds: that order is
 * why neither a repair nor a resync can overwrite a newer change. */
#ifndef CTSYNC_ENGINE_APPLY_REWRITE_KEYS_H
#define CTSYNC_ENGINE_APPLY_REWRITE_KEYS_H
#include "engine/context.h"
#include "target/mysql/writer.h"

/* What becomes of a key for which the source shows no row. A security policy may only be hiding it. */
typedef enum {
    ABSENT_DELETE, /* the caller has proved that nothing was hidden when it found the key absent */
    ABSENT_PROVE,  /* it is deleted once that is proved here, which may scan the table */
    ABSENT_KEEP,   /* a real delete comes with the next round or refresh */
} Absent;

/* Reads the keys again, and writes the rows that are there in one transaction. `written` may be NULL. */
bool rewrite_keys(Pipeline *engine, Entity *entity, const Rows *keys, Absent absent, size_t *written,
                  Finding **why);

/* Inside a round: deletes those of the target's keys that have changed, and that the source does not spell
 * that way. */
bool drop_stale_spellings(Source *source, const Entity *entity, Writer *writer, const Rows *candidates,
                          Finding **why);
#endif
