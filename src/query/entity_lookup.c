#include "query/entity_lookup.h"

#include "checks/pipeline.h"
#include "common/text.h"
#include "source/sqlserver/catalog.h"
#include "source/sqlserver/ct/marks.h"
#include "source/sqlserver/table_checks.h"

#include <glib/gi18n.h>

#define PURPOSE "inquiry"

bool lookup_reconnect(EntityLookup *lookup, Finding **why)
{
    if (!lookup->source || !source_alive(lookup->source)) {
        source_close(lookup->source);
        lookup->source = source_connect_reader(&lookup->config->source, PURPOSE, lookup->cancel, NULL, why);
    }
    if (lookup->source && (!lookup->target || !target_alive(lookup->target))) {
        target_close(lookup->target);
        lookup->target = target_connect(&lookup->config->target, PURPOSE, lookup->cancel, why);
    }
    return lookup->source && lookup->target;
}

static char *target_name(const EntityLookup *lookup, const EntityConfig *entity)
{
    const EntityRecord *record = records_find(lookup->records, entity->name);
    if (record && record->target)
        return g_strdup(record->target);
    return entity->target ? g_strdup(entity->target) : mapping_default_target(entity->schema, entity->table);
}

static bool prove_names(const EntityLookup *lookup, const json_t *command, const GPtrArray *targets,
                        Finding **why)
{
    const json_t *names = json_object_get(command, "entities");
    for (size_t i = 0; i < json_array_size(names); i++) {
        json_t *name = json_array_get(names, i);
        g_autoptr(json_t) alone = json_pack("{s[O]}", "entities", name);
        bool known = false;
        for (size_t j = 0; !known && j < lookup->entities->len; j++) {
            const EntityConfig *entity = lookup->entities->pdata[j];
            known = command_chooses(alone, entity->schema, entity->table, targets->pdata[j]);
        }
        if (!known)
            return fail(why, finding_new(FINDING_UNKNOWN_ENTITY, _("No entity of this pipeline matches %s."),
                                         json_is_string(name) ? json_string_value(name) : "?"));
    }
    return true;
}

static bool describe_chosen(EntityLookup *lookup, const json_t *command, Finding **why)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < lookup->all_entities->len; i++) {
        EntityConfig *entity = lookup->all_entities->pdata[i];
        g_autofree char *target = target_name(lookup, entity);
        if (command_chooses(command, entity->schema, entity->table, target)) {
            g_ptr_array_add(lookup->entities, entity);
            g_ptr_array_add(targets, g_steal_pointer(&target));
        }
    }
    if (!prove_names(lookup, command, targets, why))
        return false;
    lookup->tables = source_describe_tables(lookup->source, lookup->entities, why);
    if (lookup->tables)
        lookup->target_tables =
            target_describe_tables(lookup->target, (const char *const *)targets->pdata, targets->len, why);
    return lookup->target_tables != NULL;
}

EntityLookup *lookup_open(const Config *config, const Request *request, Finding **why)
{
    g_autoptr(EntityLookup) lookup = g_new(EntityLookup, 1);
    *lookup = (EntityLookup){ .config = config, .cancel = request->cancel, .entities = g_ptr_array_new() };
    if (!lookup_reconnect(lookup, why))
        return NULL;
    lookup->all_entities = pipeline_entities(lookup->source, config, why);
    if (lookup->all_entities)
        lookup->records = state_load(lookup->target, config->name, why);
    if (!lookup->records)
        return NULL;
    pipeline_add_vanished(lookup->all_entities, config, lookup->records);
    return describe_chosen(lookup, request->command, why) ? g_steal_pointer(&lookup) : NULL;
}

void lookup_close(EntityLookup *lookup)
{
    if (!lookup)
        return;
    g_clear_pointer(&lookup->target_tables, g_ptr_array_unref);
    g_clear_pointer(&lookup->tables, g_ptr_array_unref);
    g_clear_pointer(&lookup->entities, g_ptr_array_unref);
    g_clear_pointer(&lookup->records, g_ptr_array_unref);
    g_clear_pointer(&lookup->all_entities, g_ptr_array_unref);
    target_close(lookup->target);
    source_close(lookup->source);
    g_free(lookup);
}

static Finding *finding_not_started(const char *entity)
{
    g_autofree char *word = text_shell_word(entity);
    Finding *finding = finding_new(FINDING_NOT_STARTED,
                                   _("%s was never started, so there is nothing to compare yet."), entity);
    return finding_fix(finding_entity(finding, entity), FIX_BY_COMMAND, g_strconcat("start ", word, NULL));
}

bool lookup_entity(const EntityLookup *lookup, size_t index, FoundEntity *subject, Finding **why)
{
    const EntityConfig *entity = lookup->entities->pdata[index];
    Table *table = lookup->tables->pdata[index];
    *subject = (FoundEntity){ .record = records_find(lookup->records, entity->name),
                              .table = lookup->target_tables->pdata[index] };
    Finding *unreadable = check_table_rows(lookup->source, lookup->config, entity, table);
    if (unreadable)
        return fail(why, unreadable);
    const EntityRecord *record = subject->record;
    if (!record || !record->layout)
        return fail(why, record && record->error ? finding_copy(record->error)
                                                 : finding_not_started(entity->name));
    subject->plan = schema_plan(entity, table, subject->table, target_info(lookup->target), record->layout);
    if (!subject->plan->mapping)
        return fail(why, finding_copy(subject->plan->stop));
    if (subject->table)
        return true;
    g_autofree char *target = target_name(lookup, entity);
    return fail(why, finding_target_gone(entity->name, target));
}

void found_entity_clear(FoundEntity *subject)
{
    g_clear_pointer(&subject->plan, schema_plan_free);
}
