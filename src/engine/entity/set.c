#include "engine/entity/set.h"

#include "checks/pipeline.h"
#include "config/names.h"
#include "engine/entity/entity.h"

#include <glib/gi18n.h>

static EntityRecord *take_record(Pipeline *engine, const char *name)
{
    EntityRecord *record = records_find(engine->unlisted, name);
    guint index;
    return record && g_ptr_array_find(engine->unlisted, record, &index)
               ? g_ptr_array_steal_index(engine->unlisted, index)
               : record_new(name);
}

/* Exact names first: in a case-sensitive database, two tables may differ in case alone. */
static void add_listed(Pipeline *engine)
{
    const GPtrArray *listed = engine->config->entities;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < listed->len; i++) {
        const EntityConfig *config = listed->pdata[i];
        Entity *entity = entity_new(config, NULL);
        g_ptr_array_add(engine->entities, entity);
        g_hash_table_insert(by_name, config->name, entity);
    }
    for (guint i = engine->unlisted->len; i-- > 0;) {
        Entity *entity = g_hash_table_lookup(by_name, ((EntityRecord *)engine->unlisted->pdata[i])->entity);
        if (entity)
            entity->record = g_ptr_array_steal_index(engine->unlisted, i);
    }
    for (size_t i = 0; i < listed->len; i++)
        if (!engine_entity(engine, i)->record)
            engine_entity(engine, i)->record = take_record(engine, engine_entity(engine, i)->config->name);
}

/* A table that a pattern once matched stays an entity when it vanishes, so that someone hears of it. */
static void add_matched_records(Pipeline *engine)
{
    for (size_t i = 0; i < engine->unlisted->len;) {
        const EntityRecord *record = engine->unlisted->pdata[i];
        g_autofree char *schema = NULL, *table = NULL;
        if (!table_name_parse(record->entity, &schema, &table, NULL) ||
            !config_matches(engine->config, schema, table)) {
            i++;
            continue;
        }
        g_autoptr(EntityConfig) config = entity_config_new(engine->config, schema, table);
        g_ptr_array_add(engine->entities, entity_new(config, g_ptr_array_steal_index(engine->unlisted, i)));
    }
}

/* Makes the entities anew from the records in `unlisted`. */
static void fill(Pipeline *engine)
{
    g_ptr_array_set_size(engine->entities, 0);
    add_listed(engine);
    add_matched_records(engine);
    for (size_t i = 0; i < engine->entities->len; i++) {
        Entity *entity = engine_entity(engine, i);
        const Speed *chosen = g_hash_table_lookup(engine->chosen_speeds, entity->config->name);
        entity->speed = chosen ? *chosen : entity->speed;
    }
}

void roster_load(Pipeline *engine, GPtrArray *records)
{
    LOCKED(engine);
    g_ptr_array_unref(engine->unlisted);
    engine->unlisted = records;
    engine->first_run = records->len == 0;
    fill(engine);
}

void roster_rebuild(Pipeline *engine)
{
    LOCKED(engine);
    g_hash_table_remove_all(engine->chosen_speeds);
    for (size_t i = 0; i < engine->entities->len; i++)
        g_ptr_array_add(engine->unlisted, g_steal_pointer(&engine_entity(engine, i)->record));
    fill(engine);
}

static bool save_all(Pipeline *engine, const GPtrArray *records, Finding **why)
{
    if (records->len == 0)
        return true;
    bool saved = target_begin(engine->target, why);
    for (size_t i = 0; saved && i < records->len; i++)
        saved = state_save(engine->target, engine->name, records->pdata[i], why);
    if (saved && lease_commit(&engine->lease, engine->target, why))
        return true;
    target_rollback(engine->target);
    return false;
}

bool roster_discover(Pipeline *engine, Finding **why)
{
    if (!engine->config->include || !*engine->config->include)
        return true;
    g_autoptr(GPtrArray) wanted = pipeline_entities(engine->source, engine->config, why);
    if (!wanted)
        return false;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < engine->entities->len; i++) {
        g_hash_table_add(known, engine_entity(engine, i)->config->name);
        g_hash_table_add(known, engine_entity(engine, i)->record->entity);
    }

    g_autoptr(GPtrArray) added = g_ptr_array_new();
    for (size_t i = 0; i < wanted->len; i++) {
        const EntityConfig *config = wanted->pdata[i];
        if (g_hash_table_contains(known, config->name))
            continue;
        EntityRecord *record = record_new(config->name);
        record->held = !engine->first_run;
        if (record->held)
            engine_event(engine, "info", config->name, _("This new table matches a pattern. It is on Hold."));
        g_ptr_array_add(added, record);
        LOCKED(engine);
        g_ptr_array_add(engine->entities, entity_new(config, record));
    }
    engine->first_run = false;
    /* All at once, so that a crash during the first run leaves none of them looking like a later match. */
    return save_all(engine, added, why);
}

const char *roster_foreign_entity(const Pipeline *engine)
{
    for (size_t i = 0; i < engine->entities->len; i++)
        if (engine_entity(engine, i)->record->target)
            return NULL;
    for (size_t i = 0; i < engine->unlisted->len; i++) {
        const EntityRecord *record = engine->unlisted->pdata[i];
        if (record->target)
            return record->entity;
    }
    return NULL;
}

bool roster_release(Pipeline *engine, Finding **why)
{
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    for (size_t i = 0; i < engine->unlisted->len; i++) {
        EntityRecord *record = engine->unlisted->pdata[i];
        if (!record->target && !record->follows)
            continue;
        if (record->target)
            engine_event(engine, "warn", record->entity,
                         _("It is not in the file, so its table %s no longer gets changes."), record->target);
        g_clear_pointer(&record->target, g_free);
        record->follows = false;
        g_ptr_array_add(changed, record);
    }
    return save_all(engine, changed, why);
}

static Entity *roster_find(const Pipeline *engine, const char *name)
{
    for (size_t i = 0; i < engine->entities->len; i++)
        if (g_str_equal(entity_name(engine_entity(engine, i)), name))
            return engine_entity(engine, i);
    return NULL;
}

bool roster_hold_ahead(Pipeline *engine, json_t *names, Finding **why)
{
    g_autoptr(GPtrArray) paused = g_ptr_array_new();
    for (size_t i = json_array_size(names); i-- > 0;) {
        const char *name = json_string_value(json_array_get(names, i));
        const Entity *known = name ? roster_find(engine, name) : NULL;
        if (!name || (known && (known->record->layout || known->job || known->copy)))
            continue;
        LOCKED(engine);
        EntityRecord *record = known ? known->record : records_find(engine->unlisted, name);
        if (!record) {
            record = record_new(name);
            g_ptr_array_add(engine->unlisted, record);
        }
        record->held = true;
        record_set_start(record, NULL);
        g_ptr_array_add(paused, record);
        json_array_remove(names, i);
    }
    return save_all(engine, paused, why);
}

GPtrArray *roster_choose(const Pipeline *engine, const json_t *command, Finding **why)
{
    const json_t *patterns = json_object_get(command, "entities");
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t p = 0; p < MAX(json_array_size(patterns), 1); p++) {
        json_t *pattern = json_array_get(patterns, p);
        const char *text = json_string_value(pattern);
        Entity *named = text ? roster_find(engine, text) : NULL;
        g_autoptr(json_t) one = json_pack("{s[O*]}", "entities", pattern);
        bool matched = !pattern;
        for (size_t i = 0; i < engine->entities->len; i++) {
            Entity *entity = engine_entity(engine, i);
            if (named ? entity != named : !entity_chosen(entity, one))
                continue;
            matched = true;
            if (g_hash_table_add(seen, entity))
                g_ptr_array_add(chosen, entity);
        }
        if (!matched) {
            fail(why, finding_new(FINDING_UNKNOWN_ENTITY, _("The pipeline has no entity that matches %s."),
                                  text ? text : ""));
            return NULL;
        }
    }
    return g_steal_pointer(&chosen);
}
