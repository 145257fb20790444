#include "checks/schema.h"

#include "checks/schema_review.h"
#include "model/naming.h"
#include "model/text.h"
#include "target/ddl.h"

#include <glib/gi18n.h>

#define MAX_CAUSES 4

static Verdict *verdict_for(Review *review, Weight weight)
{
    return weight == STOPS || weight == STOPS_UNLESS_FOLLOWED ? &review->stop : &review->advice;
}

void review_add_clause(Review *review, Weight weight, char *clause)
{
    g_ptr_array_add(verdict_for(review, weight)->clauses, clause);
    if (weight == STOPS_UNLESS_FOLLOWED || weight == WARNS_UNLESS_FOLLOWED)
        g_ptr_array_add(review->follow, g_strdup(clause));
}

void review_report(Review *review, Weight weight, Finding *fault, char *clause)
{
    Verdict *verdict = verdict_for(review, weight);
    review->needs_person |= weight == STOPS;
    if (clause)
        review_add_clause(review, weight, clause);
    if (!verdict->count++) {
        verdict->finding = fault;
        return;
    }
    if (verdict->count <= MAX_CAUSES)
        text_replace(&verdict->finding->cause, g_strjoin(" ", verdict->finding->cause, fault->cause, NULL));
    finding_free(fault);
}

char *aside_name(const char *name, int number)
{
    g_autofree char *wanted =
        number > 1 ? g_strdup_printf("%s__old%d", name, number) : g_strconcat(name, "__old", NULL);
    return name_for_column(wanted);
}

char *review_name_aside(const Review *review, const char *name)
{
    for (int number = 1;; number++) {
        g_autofree char *aside = aside_name(name, number);
        if (!review->target || !target_table_column(review->target, aside))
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

static Finding *conclude(const Review *review, Verdict *verdict)
{
    Finding *finding = verdict->finding;
    int more = verdict->count - MAX_CAUSES;
    if (more > 0) {
        g_autofree char *rest =
            g_strdup_printf(ngettext("There is %d more.", "There are %d more.", more), more);
        text_replace(&finding->cause, g_strjoin(" ", finding->cause, rest, NULL));
    }
    if (finding && verdict->clauses->len && !finding->fix)
        finding_fix(finding, FIX_ON_TARGET,
                    ddl_alter_table(review->server->database, review->target->name, verdict->clauses));
    g_ptr_array_unref(verdict->clauses);
    return finding ? finding_entity(finding, review->mapping->entity) : NULL;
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
    Review review = { mapping,
                      target,
                      server,
                      json_is_object(layout) ? layout : NULL,
                      earlier,
                      left_out,
                      dropped,
                      .stop.clauses = g_ptr_array_new_with_free_func(g_free),
                      .advice.clauses = g_ptr_array_new_with_free_func(g_free),
                      .follow = follow };
    review_excluded(&review, config);
    if (review.layout)
        review_changes(&review);
    if (target && !review.stop.count)
        review_target(&review);

    plan->stop = conclude(&review, &review.stop);
    plan->advice = conclude(&review, &review.advice);
    if (plan->advice)
        finding_severity(plan->advice, SEVERITY_WARNING);
    if (target && !review.needs_person)
        plan->follow = ddl_alter_table(server->database, target->name, follow);
    if (plan->stop) {
        plan->layout = json_deep_copy(layout);
        return plan;
    }
    if (review.layout && target)
        review_rewrites(&review, plan);
    plan->unhidden = member_flag(review.layout, "hidden_rows") && !config->allow_hidden_rows;
    plan->layout = review_layout(&review);
    if (config->allow_hidden_rows)
        json_object_set_new(plan->layout, "hidden_rows", json_true());
    json_object_set(plan->layout, "excluded", exclusions);
    g_autoptr(json_t) kept = review_kept(&review);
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
