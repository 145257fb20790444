#include "checks/entities.h"

#include "checks/pipeline.h"
#include "source/sqlserver/ct/marks.h"
#include "source/sqlserver/ct/retention.h"
#include "source/sqlserver/ct/validate.h"
#include "source/sqlserver/hidden_data.h"
#include "source/sqlserver/setup/context.h"
#include "source/sqlserver/table_checks.h"
#include "target/mysql/state.h"
#include "target/schema/plan.h"

#include <glib/gi18n.h>

/* Counting rows reads the table, so a check counts only so many. The engine counts after every copy. */
#define COUNTED_ROWS 1000000
#define ROWS_PER_COUNT 5000 /* what the queries for one table cost besides */

typedef struct {
    const Config *config;
    Source *source;
    Target *target;
    const FeedHead *clock;
    const DatabaseState *database;
    GHashTable *marks;
    GHashTable *claims; /* target table -> entity */
    int64_t countable_rows;
    GPtrArray *findings;
} Inspection;

typedef struct {
    const EntityConfig *config;
    Table *table;
    const char *target_name;
    const TargetTable *target;
    const EntityRecord *record; /* NULL before the pipeline has seen it */
} Inspected;

static bool was_started(const Inspected *entity)
{
    return entity->record && entity->record->layout;
}

static bool is_about_to_start(const Inspected *entity)
{
    return entity->record && entity->record->start;
}

static Finding *check_changes(Inspection *look, const Inspected *entity)
{
    Finding *finding = check_table_changes(look->source, look->config, entity->table, look->clock);
    bool off = finding_has(finding, TRAIT_UNTRACKED);
    if (!off || !look->config->auto_activate)
        return finding;
    Finding *denied = check_activation(look->source, look->config, look->database, entity->table);
    if (denied) {
        finding_free(finding);
        return denied;
    }
    finding_advice(finding, _("Automatic activation turns it on when the pipeline runs."));
    return finding_severity(finding, SEVERITY_TIP);
}

static Finding *check_saved_position(const Inspection *look, const Inspected *entity)
{
    const EntityRecord *record = entity->record;
    if (!was_started(entity) || is_about_to_start(entity))
        return NULL;
    const char *name = entity->config->name;
    CtTableStatus mark = marks_find(look->marks, entity->table->object_id);
    Finding *lost = check_position(name, &record->position, &mark, look->clock);
    int64_t left = 0;
    if (lost || record->position.version == look->clock->version ||
        !position_time_left(record->current_at, look->clock, &left))
        return lost;
    return check_expiry(look->config, name, left, look->clock->retention_minutes);
}

static Finding *check_on_source(Inspection *look, const Inspected *entity)
{
    Finding *finding = check_table_rows(look->source, look->config, entity->config, entity->table);
    if (finding || entity->config->key)
        return finding;
    finding = check_changes(look, entity);
    return finding ? finding : check_saved_position(look, entity);
}

static bool policies_hidden(const Inspection *look)
{
    return source_at_least(look->source, SQL_SERVER_2016) && !look->database->sees_everything;
}

static Finding *check_hidden_rows(Inspection *look, const Inspected *entity, const Mapping *mapping)
{
    const Table *table = entity->table;
    const Finding *error = entity->record ? entity->record->error : NULL;
    bool suspected = finding_has(error, TRAIT_HIDDEN_ROWS);
    if (!source_at_least(look->source, SQL_SERVER_2016) || table->policies_visible ||
        entity->config->allow_hidden_rows || table->is_view || table->rows <= 0 ||
        (!suspected && table->rows > look->countable_rows))
        return NULL;
    look->countable_rows -= table->rows + ROWS_PER_COUNT;
    RowCount count;
    /* A locked or busy table is no fault, and the engine counts again. */
    bool counted = source_count_rows(look->source, mapping, suspected, &count, NULL);
    bool faulty = counted && (suspected ? count.visibility != ROWS_VISIBLE : count.visibility == ROWS_HIDDEN);
    return faulty ? finding_row_count(look->source, table, &count) : NULL;
}

static Finding *check_claim(Inspection *look, const Inspected *entity)
{
    const char *name = entity->config->name, *table = entity->target_name;
    if (entity->record && g_strcmp0(entity->record->target, table) == 0)
        return NULL;
    Finding *finding = NULL;
    if (!state_find_claim(look->target, look->config->name, name, table, &finding, &finding) || finding)
        return finding;
    const char *rival = g_hash_table_lookup(look->claims, table);
    if (rival)
        return finding_advice(finding_new(FINDING_TARGET_CLAIMED,
                                          _("%s and %s would both be written to the table %s."), rival, name,
                                          table),
                              _("Give one of them another target."));
    g_hash_table_insert(look->claims, (char *)table, (char *)name);
    return NULL;
}

static Finding *check_emptiness(const Inspection *look, const Inspected *entity)
{
    if (!entity->target || was_started(entity) || is_about_to_start(entity) ||
        entity->config->existing != EXISTING_REFUSE || entity->config->initial_version >= 0)
        return NULL;
    bool has_rows = false;
    Finding *failure = NULL;
    if (!target_has_rows(look->target, entity->target->name, &has_rows, &failure))
        return failure;
    return has_rows ? finding_target_not_empty(entity->config->name, entity->target->name) : NULL;
}

static Finding *check_on_target(Inspection *look, const Inspected *entity, Finding **advice)
{
    Finding *finding = check_claim(look, entity);
    if (finding)
        return finding;
    const json_t *layout = was_started(entity) && !is_about_to_start(entity) ? entity->record->layout : NULL;
    const TargetInfo *server = target_info(look->target);
    g_autoptr(SchemaPlan) plan =
        layout ? schema_plan(entity->config, entity->table, entity->target, server, layout)
               : schema_plan_afresh(entity->config, entity->table, entity->target, server,
                                    entity->record ? entity->record->layout : NULL);
    if (layout && !entity->target && plan->mapping)
        return finding_target_gone(entity->config->name, entity->target_name);
    if (plan->stop)
        return g_steal_pointer(&plan->stop);
    *advice = g_steal_pointer(&plan->advice);
    finding = check_emptiness(look, entity);
    return finding ? finding : check_hidden_rows(look, entity, plan->mapping);
}

/* Whether the checks would have found this fault again if it were still there. */
static bool is_seen_afresh(const Inspection *look, const EntityRecord *record)
{
    return look->source && !record->halted && finding_has(record->error, TRAIT_INSPECTED);
}

static bool stops(const Finding *finding)
{
    return finding && finding->severity == SEVERITY_ERROR;
}

static void add(Inspection *look, const Inspected *entity, Finding *finding)
{
    if (!finding)
        return;
    bool of_database = finding->scope >= SCOPE_CONNECTION;
    findings_add_once(look->findings, finding_entity(finding, of_database ? NULL : entity->config->name));
}

/* Returns whether nothing stops the entity. Only the first fault counts, as it does while running. */
static bool check_entity(Inspection *look, const Inspected *entity)
{
    Finding *on_source = look->source ? check_on_source(look, entity) : NULL;
    Finding *advice = NULL, *other = NULL;
    if (!stops(on_source) && look->source && look->target)
        other = check_on_target(look, entity, &advice);
    const EntityRecord *record = entity->record;
    if (!stops(on_source) && !other && record && record->error && !is_about_to_start(entity) &&
        !is_seen_afresh(look, record))
        other = finding_copy(record->error);
    bool well = !stops(on_source) && !other;
    add(look, entity, other);
    add(look, entity, on_source);
    add(look, entity, advice);
    add(look, entity, record ? finding_differing(record) : NULL);
    add(look, entity, record ? finding_leftovers(record) : NULL);
    return well;
}

static GPtrArray *target_names(const SetupContext *context)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const SetupTable *each = context->tables; each < context->tables + context->count; each++)
        g_ptr_array_add(names, each->entity->target
                                   ? g_strdup(each->entity->target)
                                   : mapping_default_target(each->on.schema, each->on.table));
    return names;
}

static void summarise(const Inspection *look, size_t count, unsigned long well)
{
    if (!look->source)
        return;
    if (count == 0)
        findings_add(
            look->findings, SEVERITY_WARNING,
            finding_advice(finding_new(FINDING_NO_ENTITIES, _("The pipeline has no entities.")),
                           _("List tables under entities, or patterns under include. A pattern matches only "
                             "the tables that the login may read.")));
    if (well > 0 && look->target)
        findings_add(look->findings, SEVERITY_OK,
                     finding_new(FINDING_ENTITIES_READY,
                                 ngettext("%lu entity can replicate.", "%lu entities can replicate.", well),
                                 well));
    if (policies_hidden(look))
        findings_add(
            look->findings, SEVERITY_TIP,
            finding_advice(finding_new(FINDING_POLICIES_UNSEEN,
                                       _("The login cannot see whether row-level security filters a table.")),
                           _("Instead, ctsync compares the rows that it reads with the catalog's count, and "
                             "stops an entity whose changed row it cannot read. With VIEW DEFINITION on the "
                             "database it sees the policies themselves.")));
}

bool check_entities(GPtrArray *findings, const Servers *servers, Finding **why)
{
    const Config *config = servers->config;
    g_autoptr(GPtrArray) entities = pipeline_entities(servers->source, config, why);
    if (!entities)
        return false;
    g_autoptr(GPtrArray) records =
        servers->target ? state_load(servers->target, config->name, why) : g_ptr_array_new();
    if (!records)
        return false;
    pipeline_add_vanished(entities, config, records);

    /* Read after the records, so that a running pipeline's positions cannot be ahead of it. */
    FeedHead clock = { 0 };
    g_auto(SetupContext) context = { 0 };
    if ((servers->source && !source_read_clock(servers->source, &clock, why)) ||
        !setup_context_read(&context, servers->source, entities, why))
        return false;
    g_autoptr(GHashTable) marks =
        servers->source ? source_read_marks(servers->source, context.described, why) : NULL;
    if (servers->source && !marks)
        return false;
    g_autoptr(GPtrArray) names = target_names(&context);
    g_autoptr(GPtrArray) targets =
        servers->target
            ? target_describe_tables(servers->target, (const char *const *)names->pdata, names->len, why)
            : NULL;
    if (servers->target && !targets)
        return false;

    g_autoptr(GHashTable) claims = g_hash_table_new(g_str_hash, g_str_equal);
    Inspection look = { config, servers->source, servers->target, &clock,  &context.database,
                        marks,  claims,          COUNTED_ROWS,    findings };
    unsigned long well = 0;
    for (size_t i = 0; i < context.count; i++) {
        const SetupTable *each = &context.tables[i];
        Inspected entity = { each->entity, each->table, names->pdata[i], targets ? targets->pdata[i] : NULL,
                             records_find(records, each->entity->name) };
        well += check_entity(&look, &entity);
    }
    summarise(&look, context.count, well);
    return true;
}
