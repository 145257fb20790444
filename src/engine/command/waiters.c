/* Commands whose answer depends on work still to come. */
#include "engine/steps.h"
#include "state/record_status.h"

typedef struct {
    Request *request;
    CatchUpGoal goal;
    CommandResult *result; /* NULL for a `wait` */
} Waiter;

CatchUpGoal goal_now(Replicator *replicator)
{
    Schedule *schedule = &replicator->schedule;
    FOR_EACH_ENTITY(entity, replicator)
        entity->retry_at = entity->retry_at && entity->readiness == BACKING_OFF ? 1 : entity->retry_at;
    watch_expedite(replicator);
    schedule->poll_due = 0;
    schedule->refresh_since = g_get_monotonic_time();
    return (CatchUpGoal){ .asked_at = schedule->refresh_since };
}

/* Whether what its record says may be about to change. */
static bool is_being_tried(const Entity *entity)
{
    return entity->readiness <= ALTERING || (entity->retry_at == 1 && !entity->task);
}

static bool has_settled(const Entity *entity, const CatchUpGoal *goal)
{
    const EntityRecord *record = entity->record;
    /* Several that keep failing are never all between two tries. */
    if (record->error && entity->failed_at >= goal->asked_at)
        return true;
    if (is_being_tried(entity))
        return false;
    if (record->paused || (record->error && entity->readiness < ON_TRIAL))
        return true;
    Standing standing = record_standing(record, goal->position);
    bool refreshed =
        standing == STANDING_UNSURE && !entity->feed->has_positions && entity->compared_at >= goal->asked_at;
    return !entity->transient_error && (standing == STANDING_LEVEL || refreshed);
}

bool goal_settled(Replicator *replicator, CatchUpGoal *goal)
{
    Position newest = replicator->session.head.newest;
    /* A restore takes the head back. */
    if (goal->fixed ? position_compare(newest, goal->position) < 0
                    : replicator->schedule.polled_at >= goal->asked_at)
        *goal = (CatchUpGoal){ goal->asked_at, true, newest };
    bool settled = goal->fixed && replicator->schedule.watched_at >= goal->asked_at;
    FOR_EACH_ENTITY(entity, replicator)
        settled = settled && has_settled(entity, goal);
    return settled;
}

void answer(Replicator *replicator, Request *request, CommandResult *result)
{
    status_publish(replicator);
    request_succeed(request, struct_to_json(&command_result_codec, result));
    command_result_free(result);
}

void waiters_add(Replicator *replicator, Request *request, CommandResult *result)
{
    Waiter waiter = { request,
                      result ? (CatchUpGoal){ .asked_at = g_get_monotonic_time() } : goal_now(replicator),
                      result };
    g_ptr_array_add(replicator->waiters, g_memdup2(&waiter, sizeof waiter));
}

/* Sets *shortfall if a settled entity lacks changes. False while its pending rows are yet to be counted. */
static bool judge(Replicator *replicator, const Entity *entity, Position goal, Finding **shortfall)
{
    const EntityRecord *record = entity->record;
    const Pending *pending = &entity->pending;
    Standing standing = record_standing(record, goal);
    *shortfall = record->error ? NULL : finding_copy(entity->unproved);
    if (*shortfall || (record->paused ? !record->layout : !record->error))
        return true;
    bool countable = entity->readiness >= ON_TRIAL && entity->feed->has_positions;
    if (countable && standing == STANDING_UNSURE) {
        if (position_compare(pending->since, record->progress.position) != 0 ||
            position_compare(pending->until, goal) < 0) {
            replicator_wake_at(replicator, replicator->count ? G_MAXINT64 : 0);
            replicator->schedule.count_due = 0;
            return false;
        }
        standing = pending->rows == 0 ? STANDING_LEVEL : standing;
        *shortfall = finding_copy(pending->failure);
    }
    if (!*shortfall && (!countable || standing != STANDING_LEVEL))
        *shortfall = why_not_caught_up(record);
    return true;
}

static bool answer_wait(Replicator *replicator, Waiter *waiter)
{
    if (!goal_settled(replicator, &waiter->goal))
        return false;
    Finding *shortfall = NULL;
    FOR_EACH_ENTITY(entity, replicator)
        if (!shortfall && !judge(replicator, entity, waiter->goal.position, &shortfall))
            return false;
    if (shortfall || (shortfall = finding_copy(replicator->watch_failure))) {
        status_publish(replicator);
        request_fail(waiter->request, shortfall);
        return true;
    }
    CommandResult *result = command_result_new();
    result->reached = waiter->goal.position;
    answer(replicator, waiter->request, result);
    return true;
}

static bool answer_start(Replicator *replicator, Waiter *waiter)
{
    g_autoptr(GPtrArray) chosen =
        entities_choose(replicator->entities.all, entity_names, waiter->request->command, NULL);
    for (guint i = 0; chosen && i < chosen->len; i++) {
        const Entity *entity = chosen->pdata[i];
        bool long_alter = entity->readiness == ALTERING && entity->record->stage != STAGE_EMPTYING;
        if (entity->failed_at < waiter->goal.asked_at &&
            ((is_being_tried(entity) && !long_alter) ||
             (entity->readiness == ON_TRIAL && entity_runs(replicator, entity))))
            return false;
    }
    for (guint i = 0; chosen && i < chosen->len; i++) {
        const Entity *entity = chosen->pdata[i];
        bool stopped =
            entity->failed_at >= waiter->goal.asked_at || (entity->readiness < ON_TRIAL && !entity->task);
        if (record_state(entity->record) == STATE_ERROR && stopped && !entity->record->unreadable)
            command_result_add(waiter->result, NULL, finding_copy(entity->record->error));
    }
    answer(replicator, waiter->request, waiter->result);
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

void waiters_answer(Replicator *replicator)
{
    for (guint i = 0; i < replicator->waiters->len;) {
        Waiter *waiter = replicator->waiters->pdata[i];
        if (answer_cancelled(waiter) ||
            (waiter->result ? answer_start(replicator, waiter) : answer_wait(replicator, waiter)))
            g_ptr_array_remove_index(replicator->waiters, i);
        else
            i++;
    }
}

void waiters_dismiss(Replicator *replicator, const Finding *reason, bool lasting)
{
    for (guint i = replicator->waiters->len; i-- > 0;) {
        Waiter *waiter = replicator->waiters->pdata[i];
        if (waiter->result)
            answer(replicator, waiter->request, waiter->result); /* the command itself is saved */
        else if (!lasting)
            request_fail(waiter->request, finding_copy(reason));
        else if (!answer_cancelled(waiter))
            continue;
        g_ptr_array_remove_index(replicator->waiters, i);
    }
}
