/* Counts the pending rows of entities that are behind, in a task and seldom. */
#include "engine/steps.h"

#define SHORTEST_PAUSE SECONDS(2)
#define PAUSE_FACTOR 50 /* counting takes a fiftieth of one connection's time at most */

typedef struct {
    const FeedClass *feed;
    Mapping *mapping;
    Pending pending;
} Count;

static void count_free(void *data)
{
    Count *count = data;
    mapping_unref(count->mapping);
    finding_free(count->pending.failure);
    g_free(count);
}

/* A failure leaves a count unknown; the entity's own work finds and explains the cause. */
static bool run(Task *task, Finding **why G_GNUC_UNUSED)
{
    FOR_EACH(Count *, count, (GPtrArray *)task->spec.data) {
        Pending *pending = &count->pending;
        g_auto(Loan) from = { 0 };
        if (!task_take_source(task, &from, &pending->failure) ||
            !count->feed->count_pending(from.source, count->mapping, pending->since, &pending->rows,
                                        &pending->failure))
            pending->rows = UNKNOWN;
    }
    return true;
}

static void collect(Replicator *replicator, const Task *task)
{
    FOR_EACH(Count *, count, (GPtrArray *)task->spec.data) {
        Entity *entity = g_hash_table_lookup(replicator->entities.by_name, count->mapping->config->name);
        if (!entity)
            continue;
        count->pending.quiet_at =
            count->pending.rows == 0 ? count->pending.quiet_at : entity->pending.quiet_at;
        finding_free(entity->pending.failure);
        entity->pending = count->pending;
        count->pending.failure = NULL;
    }
    int64_t now = g_get_monotonic_time(), *due = &replicator->schedule.count_due;
    *due = *due ? now + CLAMP((now - task->began_at) * PAUSE_FACTOR, SHORTEST_PAUSE, SECONDS(300)) : 0;
}

static bool wants_count(const Replicator *replicator, const Entity *entity)
{
    const EntityRecord *record = entity->record;
    Position position = record->progress.position, newest = replicator->session.head.newest;
    return entity->plan && entity_has_position(entity) && !record->needs_restart &&
           position_compare(position, newest) < 0 &&
           (position_compare(entity->pending.since, position) != 0 ||
            position_compare(entity->pending.until, newest) != 0) &&
           (record_state(record) != STATE_ACTIVE || entity->readiness != READY || replicator->in_long_round);
}

void pending_counts_update(Replicator *replicator)
{
    const Session *session = &replicator->session;
    g_autoptr(Task) ended = task_collect(&replicator->count);
    if (ended)
        collect(replicator, ended);
    if (replicator->count || g_get_monotonic_time() < replicator->schedule.count_due)
        return;
    replicator->schedule.count_due = g_get_monotonic_time() + SHORTEST_PAUSE / 2;
    g_autoptr(GPtrArray) counts = g_ptr_array_new_with_free_func(count_free);
    FOR_EACH_ENTITY(entity, replicator) {
        if (!wants_count(replicator, entity))
            continue;
        Pending pending = { 0, entity->record->progress.position, session->head.newest, session->head_at,
                            NULL };
        Count count = { entity->feed, mapping_ref(entity->plan->mapping), pending };
        g_ptr_array_add(counts, g_memdup2(&count, sizeof count));
    }
    if (counts->len > 0)
        replicator->count = replicator_start(replicator, array_task(run, g_steal_pointer(&counts)));
}
