#include "engine/command/waiters.h"

#include "common/text.h"
#include "engine/entity/entity.h"
#include "engine/entity/watch.h"
#include "engine/task/task.h"
#include "source/sqlserver/ct/changes.h"

#include <glib/gi18n.h>

typedef struct {
    Request *request;
    Goal goal;
    json_t *result; /* NULL for a `wait` */
} Waiter;

Goal goal_now(Pipeline *engine)
{
    for (size_t i = 0; i < engine->entities->len; i++)
        if (engine_entity(engine, i)->retry_at)
            engine_entity(engine, i)->stale = true;
    sweep_soon(engine);
    engine->poll_due = 0;
    engine->refresh_since = g_get_monotonic_time();
    return (Goal){ .asked_at = engine->refresh_since };
}

static bool has_settled(const Entity *entity, const Goal *goal)
{
    const EntityRecord *record = entity->record;
    if (entity->stale || (entity->job && job_kind(entity->job) == JOB_DDL))
        return false;
    if (record->held || (record->error && !entity->ready))
        return true;
    if (record->error || entity->obstacle || record->work != STAGE_LIVE || record->doubt != VERIFY_NONE)
        return false;
    return entity->config->key ? entity->compared_at >= goal->asked_at
                               : record->position.version >= goal->version;
}

bool goal_settled(Pipeline *engine, Goal *goal)
{
    if (!goal->fixed && engine->polled_at >= goal->asked_at)
        *goal = (Goal){ goal->asked_at, true, engine->clock.version };
    if (goal->fixed)
        goal->version = MIN(goal->version, engine->clock.version); /* a restore takes the counter back */
    for (size_t i = 0; goal->fixed && i < engine->entities->len; i++)
        if (!has_settled(engine_entity(engine, i), goal))
            return false;
    return goal->fixed;
}

static void add(Pipeline *engine, Waiter waiter)
{
    g_ptr_array_add(engine->waiters, g_memdup2(&waiter, sizeof waiter));
}

void waiters_add_wait(Pipeline *engine, Request *request)
{
    add(engine, (Waiter){ request, goal_now(engine), NULL });
}

void waiters_add_trial(Pipeline *engine, Request *request, json_t *result)
{
    add(engine, (Waiter){ .request = request, .result = result });
}

/* Why a settled entity lacks changes up to the version, or NULL. */
static Finding *shortfall(Pipeline *engine, const Entity *entity, int64_t version)
{
    const EntityRecord *record = entity->record;
    if (!record->held)
        return finding_copy(record->error);
    if (!record->layout)
        return NULL;
    int64_t pending = record->work != STAGE_LIVE || !entity->ready || entity->config->key;
    Finding *failure = NULL;
    if (!pending && record->position.version < version &&
        !source_count_changes(engine->source, entity->mapping, record->position.version, &pending, &failure))
        return failure;
    if (!pending)
        return NULL;
    g_autofree char *word = text_shell_word(record->entity);
    Finding *finding = finding_new(FINDING_ON_HOLD, _("%s is on Hold, and has changes that are not applied."),
                                   record->entity);
    return finding_fix(finding_entity(finding, record->entity), FIX_BY_COMMAND,
                       g_strdup_printf("start %s", word));
}

static bool answer_wait(Pipeline *engine, Waiter *waiter)
{
    if (!goal_settled(engine, &waiter->goal))
        return false;
    Finding *finding = NULL;
    for (size_t i = 0; !finding && i < engine->entities->len; i++)
        finding = shortfall(engine, engine_entity(engine, i), waiter->goal.version);
    if (finding)
        request_fail(waiter->request, finding);
    else
        request_succeed(waiter->request, json_pack("{sI}", "version", (json_int_t)waiter->goal.version));
    return true;
}

static bool answer_trial(Pipeline *engine, Waiter *waiter)
{
    g_autoptr(json_t) refused = json_array();
    for (size_t i = 0; i < engine->entities->len; i++) {
        const Entity *entity = engine_entity(engine, i);
        if (!entity_chosen(entity, waiter->request->command))
            continue;
        if (entity->stale || (entity_runs(engine, entity) && entity_on_probation(entity)))
            return false;
        if (entity->record->error && !entity->ready && !entity->record->held && !entity->job)
            json_array_append_new(refused, finding_to_json(entity->record->error));
    }
    json_array_extend(json_object_get(waiter->result, "refused"), refused);
    request_succeed(waiter->request, waiter->result);
    return true;
}

static bool answer_cancelled(Waiter *waiter)
{
    Finding *cancelled = NULL;
    if (waiter->result || cancel_check(waiter->request->cancel, &cancelled))
        return false;
    request_fail(waiter->request, cancelled);
    return true;
}

void waiters_answer(Pipeline *engine)
{
    for (size_t i = 0; i < engine->waiters->len;) {
        Waiter *waiter = engine->waiters->pdata[i];
        if (answer_cancelled(waiter) ||
            (waiter->result ? answer_trial(engine, waiter) : answer_wait(engine, waiter)))
            g_free(g_ptr_array_remove_index(engine->waiters, i));
        else
            i++;
    }
}

void waiters_dismiss(Pipeline *engine, const Finding *reason, bool lasting)
{
    for (size_t i = 0; i < engine->waiters->len;) {
        Waiter *waiter = engine->waiters->pdata[i];
        if (waiter->result) {
            request_succeed(waiter->request, waiter->result); /* the command itself is saved */
        } else if (!lasting) {
            request_fail(waiter->request, finding_copy(reason));
        } else if (!answer_cancelled(waiter)) {
            i++;
            continue;
        }
        g_free(g_ptr_array_remove_index(engine->waiters, i));
    }
}
