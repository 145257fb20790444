#include "engine/entity/inspect.h"

#include "common/text.h"
#include "engine/entity/entity.h"
#include "engine/entity/start.h"
#include "engine/task/task.h"
#include "source/sqlserver/catalog.h"
#include "source/sqlserver/ct/validate.h"
#include "source/sqlserver/read_checks.h"
#include "source/sqlserver/table_checks.h"
#include "target/mysql/upkeep.h"
#include "target/schema/plan.h"

#include <glib/gi18n.h>

#define STARTS_PER_LOOK 25 /* creating tables is slow, and rounds wait meanwhile */
#define PROBE_ROWS 1000

typedef struct {
    Pipeline *engine;
    Entity *entity;
    Table *table; /* NULL when the login sees none */
    CtTableStatus mark;
    SchemaPlan *plan; /* NULL without a table */
    bool starting;
    bool passive; /* it changes nothing on either server */
} Look;

static bool is_starting(const Entity *entity)
{
    return entity->record->start || !entity->record->layout;
}

static bool is_passive(const Pipeline *engine, const Entity *entity)
{
    return entity->record->held || engine->mode == MODE_REPAIR_ONLY;
}

static bool is_untracked(const Finding *finding)
{
    return finding_has(finding, TRAIT_UNTRACKED);
}

static bool activate(const Look *look, Finding **why)
{
    g_autoptr(GPtrArray) ran = g_ptr_array_new_with_free_func(g_free);
    bool done = activate_tracking(look->engine->source, look->engine->config, look->table, ran, why);
    for (size_t i = 0; i < ran->len; i++)
        engine_event(look->engine, "sql", entity_name(look->entity), "%s", (char *)ran->pdata[i]);
    look->entity->stale = done && ran->len > 0;
    return done;
}

/* Writes go unrecorded while tracking is off, and it may come back with the same begin version. */
static bool forget_begin_version(const Look *look, Finding **why)
{
    const EntityRecord *record = look->entity->record;
    if (record->position.begin_version == NO_VERSION || look->engine->mode == MODE_REPAIR_ONLY ||
        (look->engine->clock.version != NO_VERSION && !look->table->can_view_changes))
        return true;
    EntityRecord *next = record_copy(record);
    next->position.begin_version = NO_VERSION;
    return entity_save(look->engine, look->entity, next, why);
}

static bool may_copy_untracked(const Look *look)
{
    const EntityRecord *record = look->entity->record;
    if (look->starting)
        return !member_is(record->start, "from", "now") && look->entity->config->initial_version < 0;
    return !entity_tracked(look->entity) && record->work != STAGE_LIVE && record->work != STAGE_CATCHING_UP;
}

/* An untracked table that may still be copied passes, with the reason in *untracked. */
static bool check_source(const Look *look, Finding **untracked, Finding **why)
{
    Pipeline *engine = look->engine;
    const Entity *entity = look->entity;
    Finding *fault = check_table_rows(engine->source, engine->config, entity->config, look->table);
    if (fault || entity->config->key)
        return !fault || fail(why, fault);

    g_autoptr(Finding) changes =
        check_table_changes(engine->source, engine->config, look->table, &engine->clock);
    if (is_untracked(changes)) {
        if (!forget_begin_version(look, why))
            return false;
        if (engine->config->auto_activate && !look->passive && !activate(look, why))
            return false;
        if (entity->stale || may_copy_untracked(look)) {
            *untracked = g_steal_pointer(&changes);
            return true;
        }
    }
    if (changes)
        return fail(why, g_steal_pointer(&changes));
    if (look->mark.begin_version == NO_VERSION || look->mark.min_valid_version == NO_VERSION)
        fault = finding_remedy(finding_altered(entity_name(entity)), REMEDY_RETRY);
    else if (!look->starting)
        fault = check_position(entity_name(entity), &entity->record->position, &look->mark, &engine->clock);
    return !fault || fail(why, fault);
}

static bool check_target(const Look *look, Finding **why)
{
    const Entity *entity = look->entity;
    if (!entity->table && !look->starting && entity->mapping)
        return fail(why, finding_target_gone(entity_name(entity), entity->mapping->target));
    if (look->plan->stop)
        return fail(why, finding_remedy(finding_copy(look->plan->stop), REMEDY_FIX));
    g_assert(entity->mapping);
    if (g_strcmp0(entity->record->target, entity->mapping->target) == 0)
        return true;
    Finding *clash;
    return state_find_claim(look->engine->target, look->engine->name, entity_name(entity),
                            entity->mapping->target, &clash, why) &&
           (!clash || fail(why, clash));
}

bool look_for_emptied(Pipeline *engine, Entity *entity, bool *emptied, Finding **why)
{
    const EntityRecord *record = entity->record;
    bool expects_rows = entity->source_rows > 0 && record->work == STAGE_LIVE && !record->partial &&
                        !entity->config->filter && !entity->config->allow_hidden_rows &&
                        record->doubt == VERIFY_NONE;
    *emptied = false;
    if (!expects_rows)
        return true;
    int64_t rows;
    if (!target_count_up_to(engine->target, entity->mapping->target, PROBE_ROWS, &rows, why))
        return false;
    /* TRUNCATE leaves the stamp alone, and a busy table has rows again before the next probe. */
    *emptied = rows == 0 || rows * 2 < MIN(entity->probed_rows, entity->source_rows);
    entity->probed_rows = rows;
    return true;
}

static void plan_work(const Look *look, EntityRecord *next)
{
    if (look->plan->remirror && next->work != STAGE_EMPTYING) {
        next->work = STAGE_MIRRORING;
        next->consented = next->refilling = false;
        record_set_copied(next, NULL, 0);
    } else if (look->plan->backfill && next->work != STAGE_EMPTYING && next->work != STAGE_MIRRORING) {
        next->refilling = next->refilling || next->work != STAGE_COPYING;
        next->work = STAGE_COPYING;
        record_set_copied(next, NULL, 0);
        engine_event(look->engine, "info", next->entity,
                     _("Its mapping has changed, so the rows in the target are filled in again."));
    }
    /* A mirror that is planned already adds those rows, and it may have some to delete. */
    if (look->plan->unhidden && next->work != STAGE_EMPTYING && next->work != STAGE_MIRRORING)
        record_plan_refill(next);
}

/* Saves what has changed on either side since the last look, and the work and the doubts that follow. */
static bool take_note(const Look *look, Finding **why)
{
    Entity *entity = look->entity;
    const EntityRecord *record = entity->record;
    bool emptied;
    if (!look_for_emptied(look->engine, entity, &emptied, why))
        return false;
    g_autoptr(EntityRecord) next = record_copy(record);
    plan_work(look, next);
    bool rewritten = next->work == STAGE_EMPTYING || next->work == STAGE_MIRRORING;
    /* While it was out of the pipeline and had no claim, another entity may have written the table. */
    bool replaced =
        !record->target || (g_strcmp0(record->stamp, entity->table->stamp) != 0 && !entity->own_ddl);
    if ((replaced || emptied) && !rewritten)
        next->doubt = MAX(next->doubt, VERIFY_TARGET_CHANGED);
    /* Turning tracking off and on is an ALTER, and at the begin version nothing else shows it. */
    if (entity_tracked(entity) && record->modified != look->table->modified &&
        record->position.version == record->position.begin_version)
        next->doubt = VERIFY_SOURCE_RESET;
    entity->own_ddl = false;

    next->modified = look->table->modified;
    if (!*next->position.history.text)
        next->position.history = look->engine->clock.history;
    text_replace(&next->target, g_strdup(entity->mapping->target));
    text_replace(&next->stamp, g_strdup(entity->table->stamp));
    json_decref(next->layout);
    next->layout = json_incref(look->plan->layout);

    g_autofree char *before = record_write_details(record), *after = record_write_details(next);
    bool same = g_str_equal(before, after) && g_strcmp0(record->target, next->target) == 0;
    return same || entity_save(look->engine, entity, g_steal_pointer(&next), why);
}

/* A failure that the catalogs do not explain stands as the server gave it, unless they have changed since. */
static bool explain_trouble(const Look *look, Finding *trouble, bool catalogs_changed, Finding **why)
{
    if (!trouble || catalogs_changed)
        return true;
    const Finding *advice = look->plan->advice;
    Finding *finding = finding_copy(trouble);
    if (!finding->fix && advice && advice->fix && !finding_is(advice, FINDING_COLUMN_EXCLUDED))
        finding_fix(finding, advice->fix_kind, g_strdup(advice->fix));
    return fail(why, finding);
}

static bool decide(const Look *look, Finding *trouble, bool catalogs_changed, Finding **why)
{
    Pipeline *engine = look->engine;
    Entity *entity = look->entity;
    g_autoptr(Finding) untracked = NULL;
    if (!check_source(look, &untracked, why))
        return false;
    if (entity->stale)
        return true;
    g_assert(look->plan); /* a table that the login cannot see has failed above */
    if (look->plan->follow && entity->config->follow_schema && !look->passive && entity->table &&
        g_strcmp0(entity->record->target, entity->table->name) == 0) {
        job_begin(engine, entity, (JobOrder){ .kind = JOB_DDL, .ddl = look->plan->follow });
        return true;
    }
    if (!check_target(look, why))
        return false;
    Finding *advice = finding_copy(untracked ? untracked : look->plan->advice);
    if (advice && !finding_is(entity->advice, advice->kind) && !look->starting && !entity->record->error)
        engine_event(engine, "warn", entity_name(entity), "%s", advice->cause);
    entity_note(engine, &entity->advice,
                advice ? finding_severity(finding_entity(advice, entity_name(entity)), SEVERITY_WARNING)
                       : NULL);

    if (look->passive) {
        entity->ready = !look->starting;
        return true;
    }
    if (look->starting || entity->record->work == STAGE_EMPTYING) {
        const CtTableStatus *mark = untracked || entity->config->key ? NULL : &look->mark;
        return entity->stale = look->starting ? start_entity(engine, entity, mark, look->plan->layout, why)
                                              : start_by_emptying(engine, entity, why);
    }
    entity->ready = explain_trouble(look, trouble, catalogs_changed, why) && take_note(look, why);
    return entity->ready;
}

static bool record_fault(const Look *look, Finding *fault, Finding **why)
{
    Pipeline *engine = look->engine;
    Entity *entity = look->entity;
    if (fault->remedy == REMEDY_RECONNECT || !source_alive(engine->source) || !target_alive(engine->target))
        return fail(why, fault);
    if (engine->mode == MODE_REPAIR_ONLY || (look->passive && fault->remedy != REMEDY_COPY)) {
        finding_entity(fault, entity_name(entity));
        entity_note(engine, &entity->advice, finding_severity(fault, SEVERITY_WARNING));
        entity_plan_retry(engine, entity, SECONDS(4));
        return true;
    }
    entity_note(engine, &entity->advice, NULL);
    return fault->remedy == REMEDY_FIX ? entity_fail(engine, entity, fault, why)
                                       : entity_stumble(engine, entity, fault, why);
}

static bool look_at(Pipeline *engine, Entity *entity, Table *table, TargetTable *target, GHashTable *marks,
                    Finding **why)
{
    const EntityRecord *record = entity->record;
    bool starting = is_starting(entity);
    const TargetInfo *server = target_info(engine->target);
    g_autoptr(SchemaPlan) plan = NULL;
    if (table)
        plan = starting ? schema_plan_afresh(entity->config, table, target, server, record->layout)
                        : schema_plan(entity->config, table, target, server, record->layout);
    Look look = { engine,
                  entity,
                  table,
                  marks_find(marks, table ? table->object_id : 0),
                  plan,
                  starting,
                  is_passive(engine, entity) };
    g_autoptr(Finding) trouble = g_steal_pointer(&entity->trouble);
    bool catalogs_changed =
        table && target &&
        (record->modified != table->modified || g_strcmp0(record->stamp, target->stamp) != 0 ||
         (entity->mapping && !tables_read_alike(entity->mapping->table, table)));

    g_mutex_lock(&engine->lock);
    mapping_unref(entity->mapping);
    entity->mapping = plan && plan->mapping ? mapping_ref(plan->mapping) : NULL;
    target_table_unref(entity->table);
    entity->table = target ? target_table_ref(target) : NULL;
    entity->source_rows = table ? table->rows : -1;
    g_mutex_unlock(&engine->lock);
    entity->stale = entity->ready = entity->proven = false;
    entity->writable = plan && !plan->stop && target;
    entity->retry_at = 0;

    if (record->halted && !record->start)
        return true;
    Finding *fault = NULL;
    if (!decide(&look, trouble, catalogs_changed, &fault))
        return record_fault(&look, fault, why);
    if (entity->ready)
        engine->sweep_due[SWEEP_MARKS] = 0; /* the sweep sees the resets that leave the versions alone */
    return true;
}

static GPtrArray *describe_targets(Pipeline *engine, Entity *const *entities, const GPtrArray *tables,
                                   Finding **why)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < tables->len; i++) {
        const Entity *entity = entities[i];
        g_autoptr(Mapping) mapping =
            tables->pdata[i]
                ? mapping_new(tables->pdata[i], entity->config, &target_info(engine->target)->flavor, NULL)
                : NULL;
        g_ptr_array_add(names, mapping ? g_strdup(mapping->target) : entity_target(entity));
    }
    return target_describe_tables(engine->target, (const char *const *)names->pdata, names->len, why);
}

/* A connection keeps the packet size that it began with. */
static bool check_packet_size(Pipeline *engine, const Entity *entity, Finding **why)
{
    bool changed = false;
    if (finding_is(entity->record->error, FINDING_PACKET_TOO_SMALL) &&
        !upkeep_packet_changed(engine->target, &changed, why))
        return false;
    return !changed ||
           fail(why, finding_new(FINDING_PACKET_CHANGED, _("The target's max_allowed_packet has changed.")));
}

/* Fails where the entities could not be described; a later failure, which ends the session, is `fatal`. */
static bool look_at_all(Pipeline *engine, Entity **entities, size_t count, Finding **fatal, Finding **why)
{
    g_autoptr(GPtrArray) configs = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(configs, entities[i]->config);
    g_autoptr(GPtrArray) tables = source_describe_tables(engine->source, configs, why);
    g_autoptr(GHashTable) marks = tables ? source_read_marks(engine->source, tables, why) : NULL;
    g_autoptr(GPtrArray) targets =
        marks && engine_read_clock(engine, why) ? describe_targets(engine, entities, tables, why) : NULL;
    for (size_t i = 0; targets && i < count && !*fatal; i++)
        look_at(engine, entities[i], tables->pdata[i], targets->pdata[i], marks, fatal);
    return targets != NULL;
}

/* Open DDL on one table blocks the catalog for the whole batch, so halves are looked at until it stands
 * alone. */
static bool look_around_locks(Pipeline *engine, Entity **entities, size_t count, Finding **why)
{
    g_autoptr(Finding) fatal = NULL, failure = NULL;
    if (look_at_all(engine, entities, count, &fatal, &failure))
        return !fatal || fail(why, g_steal_pointer(&fatal));
    if (failure->remedy != REMEDY_RETRY)
        return fail(why, g_steal_pointer(&failure));
    if (count > 1)
        return look_around_locks(engine, entities, count / 2, why) &&
               look_around_locks(engine, entities + count / 2, count - count / 2, why);
    Entity *entity = entities[0];
    entity->stale = entity->ready = false;
    if (entity->record->halted && !entity->record->start) {
        entity_plan_retry(engine, entity, SECONDS(4));
        return true;
    }
    Look look = { .engine = engine, .entity = entity, .passive = is_passive(engine, entity) };
    return record_fault(&look, g_steal_pointer(&failure), why);
}

bool look_at_stale(Pipeline *engine, Finding **why)
{
    g_autoptr(GPtrArray) entities = g_ptr_array_new();
    for (size_t i = 0, starts = 0; i < engine->entities->len; i++) {
        Entity *entity = engine_entity(engine, i);
        if (!entity->stale || (is_starting(entity) && !entity->record->held && !entity->record->error &&
                               starts++ >= STARTS_PER_LOOK))
            continue;
        if (!check_packet_size(engine, entity, why))
            return false;
        job_cancel(engine, entity); /* its keys would be written by a mapping that it does not know */
        g_ptr_array_add(entities, entity);
    }
    return entities->len == 0 || look_around_locks(engine, (Entity **)entities->pdata, entities->len, why);
}
