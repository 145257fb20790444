/* Holds a source table, its configured mapping and its target table against each other and against the
 * layout that was last applied. It reads no server, so a fix that anyone ran shows on the next look. */
#ifndef CTSYNC_TARGET_SCHEMA_PLAN_H
#define CTSYNC_TARGET_SCHEMA_PLAN_H
#include "target/mysql/catalog.h"

typedef struct {
    Mapping *mapping; /* what can be written exactly today; may be NULL when there is a stop */
    Finding *stop;    /* why the entity cannot run, or NULL */
    Finding *advice;  /* a warning, such as an added column, with which it goes on; or NULL */
    char *follow;     /* the ALTER TABLE that schema_changes = "follow" runs unattended, or NULL */
    bool backfill;    /* rows already in the target must be written again */
    bool remirror;    /* which rows belong in the target has changed, as with another filter */
    bool unhidden;    /* rows that were allowed to be hidden are missing now */
    json_t *layout;   /* to save together with that intent */
} SchemaPlan;

/* `target` is NULL when the table does not exist, and `layout` before the first start. */
SchemaPlan *schema_plan(const EntityConfig *config, Table *source, const TargetTable *target,
                        const TargetInfo *server, const json_t *layout);

/* For a start that is about to copy afresh. Of the layout, only what it says of excluded columns counts. */
SchemaPlan *schema_plan_afresh(const EntityConfig *config, Table *source, const TargetTable *target,
                               const TargetInfo *server, const json_t *layout);
void schema_plan_free(SchemaPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchemaPlan, schema_plan_free)
#endif
