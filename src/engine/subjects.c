#include "engine/subjects.h"

#include "checks/pipeline.h"
#include "checks/table.h"
#include "model/text.h"
#include "source/catalog.h"
#include "source/tracking.h"

#include <glib/gi18n.h>

#define PURPOSE "inquiry"

bool subjects_reconnect(Subjects *subjects, Finding **why)
{
    if (!subjects->source || !source_alive(subjects->source)) {
        source_close(subjects->source);
        subjects->source =
            source_connect_reader(&subjects->config->source, PURPOSE, subjects->stop, NULL, why);
    }
    if (subjects->source && (!subjects->target || !target_alive(subjects->target))) {
        target_close(subjects->target);
        subjects->target = target_connect(&subjects->config->target, PURPOSE, subjects->stop, why);
    }
    return subjects->source && subjects->target;
}

static char *target_name(const Subjects *subjects, const EntityConfig *entity)
{
    const Record *record = records_find(subjects->records, entity->name);
    if (record && record->target)
        return g_strdup(record->target);
    return entity->target ? g_strdup(entity->target) : mapping_default_target(entity->schema, entity->table);
}

static bool prove_names(const Subjects *subjects, const json_t *command, const GPtrArray *targets,
                        Finding **why)
{
    const json_t *names = json_object_get(command, "entities");
    for (size_t i = 0; i < json_array_size(names); i++) {
        json_t *name = json_array_get(names, i);
        g_autoptr(json_t) alone = json_pack("{s[O]}", "entities", name);
        bool known = false;
        for (size_t j = 0; !known && j < subjects->entities->len; j++) {
            const EntityConfig *entity = subjects->entities->pdata[j];
            known = command_chooses(alone, entity->schema, entity->table, targets->pdata[j]);
        }
        if (!known)
            return fail(why, finding_new("unknown-entity", _("No entity of this pipeline matches %s."),
                                         json_is_string(name) ? json_string_value(name) : "?"));
    }
    return true;
}

static bool describe_chosen(Subjects *subjects, const json_t *command, Finding **why)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < subjects->all_entities->len; i++) {
        EntityConfig *entity = subjects->all_entities->pdata[i];
        g_autofree char *target = target_name(subjects, entity);
        if (command_chooses(command, entity->schema, entity->table, target)) {
            g_ptr_array_add(subjects->entities, entity);
            g_ptr_array_add(targets, g_steal_pointer(&target));
        }
    }
    if (!prove_names(subjects, command, targets, why))
        return false;
    subjects->tables = source_describe_tables(subjects->source, subjects->entities, why);
    if (subjects->tables)
        subjects->target_tables =
            target_describe_tables(subjects->target, (const char *const *)targets->pdata, targets->len, why);
    return subjects->target_tables != NULL;
}

Subjects *subjects_open(const Config *config, const Request *request, Finding **why)
{
    g_autoptr(Subjects) subjects = g_new(Subjects, 1);
    *subjects = (Subjects){ .config = config, .stop = request->stop, .entities = g_ptr_array_new() };
    if (!subjects_reconnect(subjects, why))
        return NULL;
    subjects->all_entities = pipeline_entities(subjects->source, config, why);
    if (subjects->all_entities)
        subjects->records = state_load(subjects->target, config->name, why);
    if (!subjects->records)
        return NULL;
    pipeline_add_vanished(subjects->all_entities, config, subjects->records);
    return describe_chosen(subjects, request->command, why) ? g_steal_pointer(&subjects) : NULL;
}

void subjects_close(Subjects *subjects)
{
    if (!subjects)
        return;
    g_clear_pointer(&subjects->target_tables, g_ptr_array_unref);
    g_clear_pointer(&subjects->tables, g_ptr_array_unref);
    g_clear_pointer(&subjects->entities, g_ptr_array_unref);
    g_clear_pointer(&subjects->records, g_ptr_array_unref);
    g_clear_pointer(&subjects->all_entities, g_ptr_array_unref);
    target_close(subjects->target);
    source_close(subjects->source);
    g_free(subjects);
}

static Finding *finding_not_started(const char *entity)
{
    g_autofree char *word = text_shell_word(entity);
    Finding *finding =
        finding_new("not-started", _("%s was never started, so there is nothing to compare yet."), entity);
    return finding_fix(finding_entity(finding, entity), FIX_BY_COMMAND, g_strconcat("start ", word, NULL));
}

bool subjects_take(const Subjects *subjects, size_t index, Subject *subject, Finding **why)
{
    const EntityConfig *entity = subjects->entities->pdata[index];
    Table *table = subjects->tables->pdata[index];
    *subject = (Subject){ .record = records_find(subjects->records, entity->name),
                          .table = subjects->target_tables->pdata[index] };
    Finding *unreadable = check_table_rows(subjects->source, subjects->config, entity, table);
    if (unreadable)
        return fail(why, unreadable);
    const Record *record = subject->record;
    if (!record || !record->layout)
        return fail(why, record && record->error ? finding_copy(record->error)
                                                 : finding_not_started(entity->name));
    subject->plan = schema_plan(entity, table, subject->table, target_info(subjects->target), record->layout);
    if (!subject->plan->mapping)
        return fail(why, finding_copy(subject->plan->stop));
    if (subject->table)
        return true;
    g_autofree char *target = target_name(subjects, entity);
    return fail(why, finding_target_gone(entity->name, target));
}

void subject_clear(Subject *subject)
{
    g_clear_pointer(&subject->plan, schema_plan_free);
}
