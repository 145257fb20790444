#include "target/schema/plan.h"

#include "common/text.h"
#include "target/mysql/ddl.h"
#include "target/mysql/naming.h"
#include "target/schema/diff.h"

#include <glib/gi18n.h>

#define MAX_CAUSES 4

static FaultList *faults_for(SchemaDiff *diff, FaultEffect effect)
{
    return effect == STOPS || effect == STOPS_UNLESS_FOLLOWED ? &diff->stop : &diff->advice;
}

void diff_add_clause(SchemaDiff *diff, FaultEffect effect, char *clause)
{
    g_ptr_array_add(faults_for(diff, effect)->clauses, clause);
    if (effect == STOPS_UNLESS_FOLLOWED || effect == WARNS_UNLESS_FOLLOWED)
        g_ptr_array_add(diff->follow, g_strdup(clause));
}

void diff_report(SchemaDiff *diff, FaultEffect effect, Finding *fault, char *clause)
{
    FaultList *faults = faults_for(diff, effect);
    diff->needs_person |= effect == STOPS;
    if (clause)
        diff_add_clause(diff, effect, clause);
    if (!faults->count++) {
        faults->finding = fault;
        return;
    }
    if (faults->count <= MAX_CAUSES)
        text_replace(&faults->finding->cause, g_strjoin(" ", faults->finding->cause, fault->cause, NULL));
    finding_free(fault);
}

char *aside_name(const char *name, int number)
{
    g_autofree char *wanted =
        number > 1 ? g_strdup_printf("%s__old%d", name, number) : g_strconcat(name, "__old", NULL);
    return name_for_column(wanted);
}

char *diff_name_aside(const SchemaDiff *diff, const char *name)
{
    for (int number = 1;; number++) {
        g_autofree char *aside = aside_name(name, number);
        if (!diff->target || !target_table_column(diff->target, aside))
            return g_steal_pointer(&aside);
    }
}

const Field *mapping_field_named(const Mapping *mapping, const char *name)
{
    for (guint i = 0; i < mapping->fields->len; i++)
        if (names_equal(mapping_field(mapping, i)->name, name))
            return mapping_field(mapping, i);
    return NULL;
}

bool column_needs_value(const TargetColumn *column)
{
    return !column->nullable && !column->has_default && !column->auto_increment && !column->generated;
}

static GPtrArray *unmapped_columns(const Mapping *mapping)
{
    GPtrArray *columns = g_ptr_array_new();
    for (guint i = 0; i < mapping->table->columns->len; i++)
        if (mapping_find_column(mapping, mapping->table->columns->pdata[i]) < 0)
            g_ptr_array_add(columns, mapping->table->columns->pdata[i]);
    return columns;
}

static Finding *conclude(const SchemaDiff *diff, FaultList *faults)
{
    Finding *finding = faults->finding;
    int more = faults->count - MAX_CAUSES;
    if (more > 0) {
        g_autofree char *rest =
            g_strdup_printf(ngettext("There is %d more.", "There are %d more.", more), more);
        text_replace(&finding->cause, g_strjoin(" ", finding->cause, rest, NULL));
    }
    if (finding && faults->clauses->len && !finding->fix)
        finding_fix(finding, FIX_ON_TARGET,
                    ddl_alter_table(diff->server->database, diff->target->name, faults->clauses));
    g_ptr_array_unref(faults->clauses);
    return finding ? finding_entity(finding, diff->mapping->entity) : NULL;
}

static SchemaPlan *make_plan(const EntityConfig *config, Table *source, const TargetTable *target,
                             const TargetInfo *server, const json_t *layout, const json_t *earlier)
{
    SchemaPlan *plan = g_new0(SchemaPlan, 1);
    g_autoptr(GPtrArray) excluded = g_ptr_array_new();
    g_autoptr(json_t) exclusions = layout_exclusions(layout, source, config->exclude_columns, excluded);
    g_ptr_array_add(excluded, NULL);
    EntityConfig effective = *config;
    effective.exclude_columns = (GStrv)excluded->pdata;
    g_autoptr(Mapping) mapping = mapping_new(source, &effective, &server->flavor, &plan->stop);
    if (!mapping) {
        plan->layout = json_deep_copy(layout);
        return plan;
    }

    g_autoptr(GPtrArray) follow = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) left_out = unmapped_columns(mapping);
    g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
    SchemaDiff diff = { mapping,
                        target,
                        server,
                        json_is_object(layout) ? layout : NULL,
                        earlier,
                        left_out,
                        dropped,
                        .stop.clauses = g_ptr_array_new_with_free_func(g_free),
                        .advice.clauses = g_ptr_array_new_with_free_func(g_free),
                        .follow = follow };
    diff_excluded(&diff, config);
    if (diff.layout)
        diff_changes(&diff);
    if (target && !diff.stop.count)
        diff_target(&diff);

    plan->stop = conclude(&diff, &diff.stop);
    plan->advice = conclude(&diff, &diff.advice);
    if (plan->advice)
        finding_severity(plan->advice, SEVERITY_WARNING);
    if (target && !diff.needs_person)
        plan->follow = ddl_alter_table(server->database, target->name, follow);
    if (plan->stop) {
        plan->layout = json_deep_copy(layout);
        return plan;
    }
    if (diff.layout && target)
        diff_rewrites(&diff, plan);
    plan->unhidden = member_flag(diff.layout, "hidden_rows") && !config->allow_hidden_rows;
    plan->layout = diff_layout(&diff);
    if (config->allow_hidden_rows)
        json_object_set_new(plan->layout, "hidden_rows", json_true());
    json_object_set(plan->layout, "excluded", exclusions);
    g_autoptr(json_t) kept = diff_kept(&diff);
    if (json_array_size(kept) > 0)
        json_object_set(plan->layout, "kept", kept);
    plan->mapping = g_steal_pointer(&mapping);
    return plan;
}

SchemaPlan *schema_plan(const EntityConfig *config, Table *source, const TargetTable *target,
                        const TargetInfo *server, const json_t *layout)
{
    return make_plan(config, source, target, server, layout, layout);
}

SchemaPlan *schema_plan_afresh(const EntityConfig *config, Table *source, const TargetTable *target,
                               const TargetInfo *server, const json_t *layout)
{
    return make_plan(config, source, target, server, NULL, layout);
}

void schema_plan_free(SchemaPlan *plan)
{
    if (!plan)
        return;
    mapping_unref(plan->mapping);
    finding_free(plan->stop);
    finding_free(plan->advice);
    g_free(plan->follow);
    json_decref(plan->layout);
    g_free(plan);
}
