#include "engine/command/repair.h"

#include "common/text.h"
#include "engine/apply/rewrite_keys.h"
#include "engine/entity/entity.h"
#include "engine/entity/set.h"
#include "engine/task/task.h"
#include "model/key.h"
#include "source/sqlserver/read_checks.h"
#include "source/sqlserver/table_checks.h"

#include <glib/gi18n.h>

typedef struct {
    Request *request;
    GPtrArray *entities; /* NULL until its turn comes; a new roster ends the session, and this with it */
    json_t *reports;     /* one for each entity that is done */
    bool running;
} Repair;

void repairs_add(Pipeline *engine, Request *request)
{
    Repair *repair = g_new0(Repair, 1);
    repair->request = request;
    repair->reports = json_array();
    g_queue_push_tail(&engine->repairs, repair);
}

/* Takes the result or the failure. */
static void answer_first(Pipeline *engine, json_t *result, Finding *failure)
{
    g_autofree Repair *repair = g_queue_pop_head(&engine->repairs);
    if (failure)
        request_fail(repair->request, failure);
    else
        request_succeed(repair->request, result);
    g_clear_pointer(&repair->entities, g_ptr_array_unref);
    json_decref(repair->reports);
}

void repairs_refuse(Pipeline *engine, const Finding *reason)
{
    while (!g_queue_is_empty(&engine->repairs))
        answer_first(engine, NULL, finding_copy(reason));
}

/* Why its rows cannot be written just now, or NULL. A lost position is no reason. */
static Finding *hindrance(Pipeline *engine, const Entity *entity)
{
    const EntityRecord *record = entity->record;
    if (!record->layout || record->start || record->work == STAGE_EMPTYING || record->work == STAGE_COPYING ||
        entity->copy ||
        (entity->job && job_kind(entity->job) != JOB_AUDIT && job_kind(entity->job) != JOB_REFRESH))
        return finding_new(FINDING_NOT_COPIED,
                           _("%s has not finished its first copy, so there is nothing to compare yet."),
                           record->entity);
    if (entity->writable)
        return check_table_rows(engine->source, engine->config, entity->config, entity->mapping->table);
    const Finding *reason = record->error    ? record->error
                            : entity->advice ? entity->advice
                                             : entity->obstacle;
    return reason ? finding_severity(finding_copy(reason), SEVERITY_ERROR) : finding_altered(record->entity);
}

static json_t *resync(Pipeline *engine, Entity *entity, const json_t *key, Finding **why)
{
    Finding *reason = hindrance(engine, entity);
    if (reason) {
        fail(why, reason);
        return NULL;
    }
    g_autofree const char **values = g_new0(const char *, json_array_size(key) + 1);
    for (size_t i = 0; i < json_array_size(key); i++)
        values[i] = json_string_value(json_array_get(key, i));
    g_autoptr(Rows) keys = rows_new(entity->mapping->fields->len);
    size_t written;
    if (!key_parse(entity->mapping, values, keys, why) ||
        !rewrite_keys(engine, entity, keys, ABSENT_PROVE, &written, why))
        return NULL;
    g_autofree char *text = key_text(entity->mapping, keys, 0);
    engine_event(engine, "info", entity_name(entity), _("The row %s was sent again."), text);
    return json_pack("{ss}", "action", written ? "written" : "deleted");
}

static void report(Repair *repair, const Entity *entity, const JobOutcome *outcome, bool repaired)
{
    json_t *entry = outcome->report ? json_incref(outcome->report)
                                    : json_pack("{so si si si}", "name", text_to_json(entity_name(entity)),
                                                "missing", 0, "extra", 0, "different", 0);
    json_object_set_new(entry, "repaired", json_boolean(repaired));
    if (outcome->failure)
        json_object_set_new(entry, "finding", finding_to_json(outcome->failure));
    json_array_append_new(repair->reports, entry);
    repair->running = false;
}

/* The table equals the source now, which ends every stop that was about its rows alone. */
static bool note_repaired(Pipeline *engine, Entity *entity, const Tally *tally, Finding **why)
{
    int64_t rows = tally->missing + tally->extra + tally->different;
    g_autofree char *count = text_count(rows);
    engine_event(engine, "info", entity_name(entity),
                 ngettext("The repair wrote %s row.", "The repair wrote %s rows.", rows), count);
    EntityRecord *next = record_copy(entity->record);
    next->leftovers = next->differences = 0;
    next->merging = false;
    if (finding_is(next->error, FINDING_TARGET_CHANGED) ||
        finding_is(next->error, FINDING_TARGET_INCOMPLETE) ||
        finding_is(next->error, FINDING_CONSENT_NEEDED)) {
        record_set_error(next, NULL);
        next->doubt = VERIFY_NONE;
        next->work = next->work == STAGE_MIRRORING ? STAGE_CATCHING_UP : next->work;
        entity_unsettle(engine, entity);
    }
    return entity_save(engine, entity, next, why);
}

/* Takes the next step with the entity; `*waits` says that there is none to take yet. */
static bool step(Pipeline *engine, Repair *repair, Entity *entity, bool *waits, Finding **why)
{
    const json_t *command = repair->request->command;
    bool dry_run = member_flag(command, "dry_run");
    g_auto(JobOutcome) outcome = { 0 };
    /* If the entity was looked at again meanwhile, its job is gone and begins anew. */
    repair->running = repair->running && entity->job && job_kind(entity->job) == JOB_REPAIR;
    if (repair->running) {
        *waits = !job_collect(engine, entity, &outcome);
    } else if (entity->stale) {
        *waits = true;
    } else if (!(outcome.failure = hindrance(engine, entity))) {
        job_cancel(engine, entity);
        job_begin(engine, entity,
                  (JobOrder){ .kind = JOB_REPAIR,
                              .dry_run = dry_run,
                              .consented = member_flag(command, "yes"),
                              .request = repair->request });
        *waits = repair->running = true;
    }
    if (*waits)
        return true;
    bool repaired = !outcome.failure && !dry_run;
    report(repair, entity, &outcome, repaired);
    return !repaired || note_repaired(engine, entity, &outcome.tally, why);
}

/* No sweep watches a stopped entity, so what is known of its tables may be old. */
static GPtrArray *choose_entities(const Pipeline *engine, const json_t *command, Finding **why)
{
    GPtrArray *entities = roster_choose(engine, command, why);
    for (size_t i = 0; entities && i < entities->len; i++) {
        Entity *entity = entities->pdata[i];
        entity->stale = entity->stale || (!entity->ready && !entity->job);
    }
    return entities;
}

static bool tend_first(Pipeline *engine, Repair *repair, bool *waits, Finding **why)
{
    const json_t *command = repair->request->command;
    Finding *failure = NULL;
    if (!repair->entities && !(repair->entities = choose_entities(engine, command, &failure))) {
        answer_first(engine, NULL, failure);
        return true;
    }
    size_t done = json_array_size(repair->reports);
    Entity *entity = done < repair->entities->len ? repair->entities->pdata[done] : NULL;

    if (member_is(command, "command", "resync")) {
        if (!entity || repair->entities->len > 1) {
            answer_first(engine, NULL, finding_new(FINDING_USAGE, _("Name exactly one entity.")));
        } else if (!(*waits = entity->stale)) {
            json_t *result = resync(engine, entity, json_object_get(command, "key"), &failure);
            answer_first(engine, result, failure);
        }
    } else if (!entity) {
        answer_first(engine, json_pack("{sO}", "entities", repair->reports), NULL);
    } else if (!cancel_check(repair->request->cancel, &failure)) {
        if (entity->job && job_kind(entity->job) == JOB_REPAIR)
            job_cancel(engine, entity);
        answer_first(engine, NULL, failure);
    } else {
        return step(engine, repair, entity, waits, why);
    }
    return true;
}

bool repairs_tend(Pipeline *engine, Finding **why)
{
    for (bool waits = false; !waits && !g_queue_is_empty(&engine->repairs);)
        if (!tend_first(engine, g_queue_peek_head(&engine->repairs), &waits, why))
            return false;
    return true;
}
