#include "engine/entity/start.h"

#include "common/text.h"
#include "engine/entity/entity.h"
#include "engine/entity/start_plan.h"
#include "source/sqlserver/ct/validate.h"
#include "source/sqlserver/table_reader.h"
#include "target/mysql/ddl.h"
#include <glib/gi18n.h>

Finding *record_take_command(EntityRecord *record, const json_t *command)
{
    if (member_is(command, "command", "pause")) {
        record->held = true;
        record_set_start(record, NULL);
        return NULL;
    }
    const char *from = member_text(command, "from"), *existing = member_text(command, "existing");
    bool stopped = member_is(command, "from", "stopped");
    if (stopped && !record->layout) {
        Finding *finding = finding_new(FINDING_NO_POSITION,
                                       _("%s was never started, so it cannot be resumed."), record->entity);
        g_autofree char *word = text_shell_word(record->entity);
        return finding_fix(finding_entity(finding, record->entity), FIX_BY_COMMAND,
                           g_strdup_printf("start %s --from copy", word));
    }
    record->held = false;
    bool resumes = (stopped && !member_is(command, "existing", "mirror")) || (!from && !existing);
    if (!resumes)
        record_set_start(record, json_pack("{ss* ss* sO*}", "from", from, "existing", existing, "version",
                                           json_object_get(command, "version")));
    return NULL;
}

static bool run_ddl(Pipeline *engine, const Entity *entity, const char *sql, Finding **why)
{
    /* On the lease's own connection, which a successor cannot overlap. */
    if (!lease_check(&engine->lease, engine->target, why))
        return false;
    engine_event(engine, "sql", entity_name(entity), "%s", sql);
    return target_execute_slow(engine->target, sql, why);
}

bool start_by_emptying(Pipeline *engine, Entity *entity, Finding **why)
{
    g_autofree char *sql = ddl_empty_table(target_info(engine->target)->database, entity->table->name);
    entity->own_ddl = true;
    /* DDL raises no epoch, so only a look after the next commit shows a rewind that has lost it. */
    bool has_rows;
    return run_ddl(engine, entity, sql, why) && entity_advance(engine, entity, STAGE_COPYING, why) &&
           target_has_rows(engine->target, entity->table->name, &has_rows, why) &&
           (!has_rows || entity_advance(engine, entity, STAGE_EMPTYING, why));
}

/* While the position lies at the begin version, a reset would leave every version as it is. A key that exists
 * at that version can tell; if the version moves before one is found, any reset moves the begin version. */
static bool find_witness(Pipeline *engine, const Entity *entity, EntityRecord *next, Finding **why)
{
    g_clear_pointer(&next->witness, g_bytes_unref);
    if (next->position.version != next->position.begin_version ||
        next->position.version != engine->clock.version)
        return true;
    KeyRange first = { .limit = 1 };
    if (!source_find_boundary(engine->source, entity->mapping, &first, &next->witness, why) ||
        !engine_read_clock(engine, why))
        return false;
    if (engine->clock.version != next->position.version)
        g_clear_pointer(&next->witness, g_bytes_unref);
    return true;
}

static bool take_position(Pipeline *engine, const Entity *entity, const CtTableStatus *mark, int64_t version,
                          EntityRecord *next, Finding **why)
{
    next->position = (Checkpoint){ .version = NO_VERSION,
                                   .begin_version = NO_VERSION,
                                   .object_id = entity->mapping->table->object_id };
    next->modified = entity->mapping->table->modified;
    if (!mark)
        return true;
    next->position.version = version == NO_VERSION ? engine->clock.version : version;
    next->position.begin_version = mark->begin_version;
    next->position.history = engine->clock.history;
    next->current_at = next->position.version == engine->clock.version ? engine->clock_at : 0;
    next->filled_partitions = mark->filled_partitions;
    return find_witness(engine, entity, next, why);
}

static bool has_lost_position(const Pipeline *engine, const Entity *entity, const CtTableStatus *mark)
{
    const EntityRecord *record = entity->record;
    if (entity->config->key)
        return false;
    g_autoptr(Finding) lost =
        mark ? check_position(record->entity, &record->position, mark, &engine->clock) : NULL;
    return !mark || lost || record->halted;
}

static void announce(Pipeline *engine, const Entity *entity, const StartPlan *plan)
{
    long long version = entity->record->position.version;
    if (!entity_tracked(entity))
        engine_event(engine, "info", entity_name(entity), _("A full copy has started."));
    else if (plan->work != STAGE_CATCHING_UP)
        engine_event(engine, "info", entity_name(entity), _("A full copy has started at version %lld."),
                     version);
    else
        engine_event(engine, "info", entity_name(entity), _("It starts at version %lld, without a copy."),
                     version);
}

bool start_entity(Pipeline *engine, Entity *entity, const CtTableStatus *mark, json_t *layout, Finding **why)
{
    const Mapping *mapping = entity->mapping;
    const TargetInfo *server = target_info(engine->target);
    if (!entity->table) {
        g_autofree char *sql = ddl_create_table(mapping, server->database, &server->flavor);
        return run_ddl(engine, entity, sql, why);
    }
    StartFacts facts = { .table = mapping->target, .position_lost = has_lost_position(engine, entity, mark) };
    StartPlan plan;
    g_autoptr(EntityRecord) next = record_copy(entity->record);
    if (!target_has_rows(engine->target, mapping->target, &facts.has_rows, why) ||
        !start_plan(entity->record, entity->config, facts, &plan, why) ||
        (!plan.keeps_position && !take_position(engine, entity, mark, plan.version, next, why)))
        return false;
    next->work = plan.work;
    next->merging = plan.merging;
    next->consented = plan.consented;
    next->partial = plan.partial;
    next->refilling = false;
    next->leftovers = 0;
    next->differences = 0;
    next->verified_at = time(NULL);
    next->doubt = plan.keeps_position && next->doubt == VERIFY_SOURCE_RESET ? next->doubt : plan.doubt;
    text_replace(&next->entity, g_strdup(mapping->entity));
    text_replace(&next->target, g_strdup(mapping->target));
    text_replace(&next->stamp, g_strdup(entity->table->stamp));
    json_decref(next->layout);
    next->layout = json_incref(layout);
    record_set_copied(next, NULL, 0);
    record_set_error(next, NULL);
    record_set_start(next, NULL);
    if (!entity_save(engine, entity, g_steal_pointer(&next), why))
        return false;
    entity->failures = 0;
    entity->compared_at = 0;
    entity->round_at = g_get_monotonic_time();
    announce(engine, entity, &plan);
    return true;
}
