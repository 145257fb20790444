/* The entities that an inquiry names, as both servers and the saved state describe them now. */
#ifndef CTSYNC_QUERY_ENTITY_LOOKUP_H
#define CTSYNC_QUERY_ENTITY_LOOKUP_H
#include "db/tds/connection.h"
#include "protocol/request.h"
#include "target/mysql/state.h"
#include "target/schema/plan.h"

typedef struct {
    const Config *config;
    Cancel *cancel;
    Source *source;
    Target *target;
    GPtrArray *all_entities, *records;
    GPtrArray *entities;               /* EntityConfig, borrowed: the chosen ones */
    GPtrArray *tables, *target_tables; /* one for each of those, or NULL */
} EntityLookup;

/* Connects. A name that matches no entity fails with the id "unknown-entity". */
EntityLookup *lookup_open(const Config *config, const Request *request, Finding **why);
void lookup_close(EntityLookup *lookup); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EntityLookup, lookup_close)

/* Replaces a connection that the failure on one entity has closed. */
bool lookup_reconnect(EntityLookup *lookup, Finding **why);

typedef struct {
    const EntityRecord *record;
    const TargetTable *table;
    SchemaPlan *plan; /* has a mapping, and may have a stop too */
} FoundEntity;

/* Fails for an entity that was never started, or whose rows cannot be read on both sides. */
bool lookup_entity(const EntityLookup *lookup, size_t index, FoundEntity *subject, Finding **why);
void found_entity_clear(FoundEntity *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FoundEntity, found_entity_clear)
#endif
