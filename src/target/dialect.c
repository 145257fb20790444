#include "target/dialect.h"

#include "config/names.h"

Mapping *dialect_map(const TargetInfo *server, Table *table, const EntityConfig *entity, Finding **why)
{
    g_autofree char *name = server->dialect->table_name(server, entity, table);
    Finding *refusal = NULL;
    g_autoptr(Mapping) mapping = mapping_new(table, entity, name, &refusal);
    if (mapping && server->dialect->map_fields(server, mapping, &refusal))
        return g_steal_pointer(&mapping);
    g_autofree char *about = table_name_format(table->schema, table->name);
    fail(why, finding_entity(refusal, about));
    return NULL;
}
