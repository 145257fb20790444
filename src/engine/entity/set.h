/* Which entities the pipeline has: those that the file lists, and those that its patterns match. */
#ifndef CTSYNC_ENGINE_ENTITY_SET_H
#define CTSYNC_ENGINE_ENTITY_SET_H
#include "engine/context.h"

/* Replaces every record with the saved one. Nothing may be under way. Takes records. */
void roster_load(Pipeline *engine, GPtrArray *records);

/* Takes up the configuration in force. Nothing may be under way. */
void roster_rebuild(Pipeline *engine);

/* Adds the tables that the patterns match and that are not entities yet. */
bool roster_discover(Pipeline *engine, Finding **why);

/* One of the saved entities that have a target table, if the file has none of them; otherwise NULL. */
const char *roster_foreign_entity(const Pipeline *engine);

/* Lets go of the target tables of entities that left, so that another may write them. */
bool roster_release(Pipeline *engine, Finding **why);

/* Puts new entities on Hold in one transaction, even before a reload adds them. Removes them from names. */
bool roster_hold_ahead(Pipeline *engine, json_t *names, Finding **why);

/* The entities that a command chooses. Fails on a name that means none. */
GPtrArray *roster_choose(const Pipeline *engine, const json_t *command, Finding **why);
#endif
