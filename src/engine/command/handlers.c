#include "engine/command/handlers.h"

#include "common/text.h"
#include "engine/apply/round.h"
#include "engine/command/repair.h"
#include "engine/command/waiters.h"
#include "engine/copy/copier.h"
#include "engine/entity/entity.h"
#include "engine/entity/set.h"
#include "engine/entity/start.h"

#include <glib/gi18n.h>

#define WISH_INTERVAL SECONDS(1)

static bool is(const json_t *command, const char *name)
{
    return member_is(command, "command", name);
}

bool start_words_valid(const json_t *command, Finding **why)
{
    static const char *const origins[] = { "copy", "stopped", "now", NULL };
    const char *from = member_text(command, "from"), *existing = member_text(command, "existing");
    if (from && !g_strv_contains(origins, from))
        return fail(why, finding_new(FINDING_USAGE,
                                     _("The starting point must be copy, stopped or now, not %s."), from));
    if (existing && text_choice(existing_names, existing, EXISTING_REFUSE) == EXISTING_REFUSE)
        return fail(why,
                    finding_new(FINDING_USAGE,
                                _("The choice for existing rows must be merge, mirror or empty, not %s."),
                                existing));
    if (from && !g_str_equal(from, "copy") && g_strcmp0(existing, "empty") == 0)
        return fail(
            why, finding_new(FINDING_USAGE, _("Only a full copy fills an emptied table again, so --existing "
                                              "empty needs --from copy.")));
    return true;
}

static void set_speed(Pipeline *engine, Entity *entity, const json_t *wanted)
{
    if (!json_is_object(wanted))
        return;
    Speed speed = entity->speed;
    speed.preset = text_choice(speed_names, member_text(wanted, "preset"), SPEED_CUSTOM);
    if (speed.preset != SPEED_CUSTOM) {
        speed = speed_preset(speed.preset);
    } else {
        speed.readers = (int)CLAMP(member_int(wanted, "readers", speed.readers), 1, MOST_READERS);
        speed.writers = (int)CLAMP(member_int(wanted, "writers", speed.writers), 1, MOST_WRITERS);
        speed.batch_rows = (int)CLAMP(member_int(wanted, "batch_rows", speed.batch_rows), 0, MOST_BATCH_ROWS);
        speed.copy_method =
            text_choice(write_names, member_text(wanted, "copy_method"), (int)speed.copy_method);
        speed.live_method =
            text_choice(write_names, member_text(wanted, "live_method"), (int)speed.live_method);
        if (json_object_get(wanted, "drain_first"))
            speed.drain_first = member_flag(wanted, "drain_first");
    }
    g_hash_table_replace(engine->chosen_speeds, g_strdup(entity->config->name),
                         g_memdup2(&speed, sizeof speed));
    g_mutex_lock(&engine->lock);
    entity->speed = speed;
    g_mutex_unlock(&engine->lock);
    if (entity->copy)
        copier_set_speed(engine->copier, entity);
}

static json_t *result_new(void)
{
    return json_pack("{s[] s[]}", "entities", "refused");
}

/* Takes the refusal, which may be NULL. */
static void result_add(json_t *result, const Entity *entity, Finding *refusal)
{
    json_array_append_new(json_object_get(result, refusal ? "refused" : "entities"),
                          refusal ? finding_to_json(refusal) : text_to_json(entity_name(entity)));
    finding_free(refusal);
}

json_t *command_preview(Pipeline *engine, const json_t *command, Finding **why)
{
    g_autoptr(GPtrArray) chosen =
        start_words_valid(command, why) ? roster_choose(engine, command, why) : NULL;
    if (!chosen)
        return NULL;
    json_t *result = result_new();
    LOCKED(engine);
    for (size_t i = 0; i < chosen->len; i++) {
        Entity *entity = chosen->pdata[i];
        EntityRecord *record = entity->record;
        Finding *refusal = record_take_command(record, command);
        bool stuck = record->halted && !record->held && !record->start;
        result_add(result, entity, refusal ? refusal : stuck ? finding_copy(record->error) : NULL);
    }
    return result;
}

static bool start_or_pause(Pipeline *engine, Entity *entity, const json_t *command, json_t *result,
                           Finding **why)
{
    g_autoptr(EntityRecord) trial = record_copy(entity->record);
    Finding *refusal = record_take_command(trial, command);
    bool unchanged =
        refusal || (trial->held == entity->record->held && trial->start == entity->record->start);
    result_add(result, entity, refusal);
    entity->failures = 0;
    entity->stale = entity->stale || entity->retry_at;
    if (unchanged)
        return true;

    /* The record is copied again, since only now does it have all of a copy's progress. */
    entity_unsettle(engine, entity);
    entity_note(engine, &entity->obstacle, NULL);
    g_clear_pointer(&entity->trouble, finding_free);
    EntityRecord *next = record_copy(entity->record);
    record_take_command(next, command);
    if (next->held && !next->halted)
        record_set_error(next, NULL);
    if (next->held)
        engine_event(engine, "info", next->entity, _("It was paused."));
    else if (!next->start && next->layout)
        engine_event(engine, "info", next->entity, _("It resumes where it stopped."));
    return entity_save(engine, entity, next, why);
}

/* Sets *refusal instead of failing when the command itself is at fault. */
static bool act_on_entities(Pipeline *engine, const json_t *command, json_t *result, Finding **refusal,
                            Finding **why)
{
    g_autoptr(GPtrArray) chosen =
        start_words_valid(command, refusal) ? roster_choose(engine, command, refusal) : NULL;
    for (size_t i = 0; chosen && i < chosen->len; i++) {
        Entity *entity = chosen->pdata[i];
        set_speed(engine, entity, json_object_get(command, "speed"));
        if (is(command, "start") || is(command, "pause")) {
            if (!start_or_pause(engine, entity, command, result, why))
                return false;
            continue;
        }
        result_add(result, entity, NULL);
        if (is(command, "recheck") && !entity->job) {
            entity->failures = 0;
            entity_unsettle(engine, entity);
        }
    }
    return true;
}

static bool serve(Pipeline *engine, Request *request, Finding **why)
{
    const json_t *command = request->command;
    if (is(command, "wait")) {
        waiters_add_wait(engine, request);
    } else if (is(command, "repair") || is(command, "resync")) {
        repairs_add(engine, request);
    } else if (is(command, "reload")) {
        request_succeed(request, NULL);
    } else if (is(command, "start") || is(command, "pause") || is(command, "recheck") ||
               is(command, "speed")) {
        g_autoptr(json_t) result = result_new();
        Finding *refusal = NULL, *failure = NULL;
        if (!act_on_entities(engine, command, result, &refusal, &failure)) {
            request_fail(request, finding_copy(failure));
            return fail(why, failure);
        }
        if (refusal)
            request_fail(request, refusal);
        else if (is(command, "start") || is(command, "recheck"))
            waiters_add_trial(engine, request, g_steal_pointer(&result));
        else
            request_succeed(request, g_steal_pointer(&result));
    } else {
        request_fail(request, finding_new(FINDING_USAGE, _("The pipeline does not know this command.")));
    }
    return true;
}

/* Commands that came after a reload wait for the session that it begins. */
static Request *next_request(Pipeline *engine)
{
    LOCKED(engine);
    return engine->next_config ? NULL : g_queue_pop_head(&engine->inbox);
}

bool commands_serve(Pipeline *engine, Finding **why)
{
    for (Request *request; (request = next_request(engine));)
        if (!serve(engine, request, why))
            return false;
    return true;
}

static bool serve_wish(Pipeline *engine, json_t *command, Finding **refusal, Finding **why)
{
    /* A `wait` on another host asks for the positions, which it can only read from the target. */
    if (is(command, "save"))
        return rounds_save_positions(engine, why);
    /* The wizard pauses new entities before it saves the file that names them. */
    if (is(command, "pause") && member_flag(command, "ahead")) {
        json_t *names = json_object_get(command, "entities");
        if (!roster_hold_ahead(engine, names, why))
            return false;
        if (json_array_size(names) == 0)
            return true;
    }
    g_autoptr(json_t) result = result_new();
    return act_on_entities(engine, command, result, refusal, why);
}

static bool drop_wish(Pipeline *engine, const Wish *wish, Finding **why)
{
    return target_begin(engine->target, why) && state_drop_wish(engine->target, wish->id, why) &&
           lease_commit(&engine->lease, engine->target, why);
}

bool commands_serve_wishes(Pipeline *engine, Finding **why)
{
    if (g_get_monotonic_time() < engine->wishes_due)
        return true;
    engine->wishes_due = g_get_monotonic_time() + WISH_INTERVAL;
    g_autoptr(GPtrArray) wishes = state_load_wishes(engine->target, engine->name, why);
    for (size_t i = 0; wishes && i < wishes->len; i++) {
        const Wish *wish = wishes->pdata[i];
        g_autoptr(Finding) refusal = NULL;
        if (!serve_wish(engine, wish->command, &refusal, why) || !drop_wish(engine, wish, why))
            return false;
        if (refusal)
            engine_event(engine, "warn", NULL, "%s", refusal->cause);
    }
    return wishes != NULL;
}

static void defer(Pipeline *engine, Request *request, const Finding *reason)
{
    const json_t *command = request->command;
    bool has_lease = engine->target && target_alive(engine->target) && engine->phase != PHASE_STANDBY;
    if (is(command, "reload")) {
        request_succeed(request, NULL);
    } else if (is(command, "wait") && engine->phase == PHASE_RETRYING) {
        waiters_add_wait(engine, request);
    } else if (has_lease && (is(command, "start") || is(command, "pause"))) {
        Finding *failure = NULL;
        g_autoptr(json_t) result = command_preview(engine, command, &failure);
        if (result && state_add_wish(engine->target, engine->name, command, &failure))
            request_succeed(request, g_steal_pointer(&result));
        else
            request_fail(request, failure);
    } else {
        request_fail(request, finding_copy(reason));
    }
}

void commands_defer(Pipeline *engine, const Finding *reason)
{
    for (Request *request; (request = next_request(engine));)
        defer(engine, request, reason);
}
