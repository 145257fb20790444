#include "engine/session.h"

#include "engine/apply/round.h"
#include "engine/command/handlers.h"
#include "engine/command/repair.h"
#include "engine/copy/copier.h"
#include "engine/entity/entity.h"
#include "engine/entity/inspect.h"
#include "engine/entity/set.h"
#include "engine/entity/watch.h"
#include "engine/task/pending_count.h"
#include "engine/task/pool.h"
#include "engine/task/scheduler.h"

#include <glib/gi18n.h>

#define SAVE_INTERVAL SECONDS(61)
#define SHORTEST_REST MILLISECONDS(10)

static int64_t poll_interval(const Pipeline *engine)
{
    int64_t now = g_get_monotonic_time();
    if (now - engine->wrote_at < SECONDS(3))
        return MILLISECONDS(60);
    return now - engine->moved_at < SECONDS(5) ? MILLISECONDS(200) : MILLISECONDS(650);
}

/* Marks those whose retry is due, and returns when the next one is. */
static int64_t next_look(Pipeline *engine)
{
    int64_t next = INT64_MAX, now = g_get_monotonic_time();
    for (size_t i = 0; i < engine->entities->len; i++) {
        Entity *entity = engine_entity(engine, i);
        if (entity->retry_at && entity->retry_at <= now && !entity->job)
            entity->stale = true;
        if (entity->stale || (entity->retry_at && !entity->job))
            next = MIN(next, entity->stale ? now : entity->retry_at);
    }
    return next;
}

static bool replicate(Pipeline *engine, Finding **why)
{
    bool polls = g_get_monotonic_time() >= engine->poll_due;
    /* A look reads the clock too, and a rewound one must be swept before any round. */
    if (!commands_serve_wishes(engine, why) || (polls && !engine_read_clock(engine, why)) ||
        !sweep_due(engine, why) || !look_at_stale(engine, why) || !sweep_due(engine, why) ||
        !tend_entities(engine, why) || !rounds_run(engine, why) || !tend_entities(engine, why))
        return false;
    if (polls)
        engine->poll_due =
            MAX(engine->polled_at + poll_interval(engine), g_get_monotonic_time() + SHORTEST_REST);
    return g_get_monotonic_time() - engine->saved_at < SAVE_INTERVAL || rounds_save_positions(engine, why);
}

static bool maintain(Pipeline *engine, Finding **why)
{
    engine->poll_due = g_get_monotonic_time() + SECONDS(1);
    return look_at_stale(engine, why) && tend_entities(engine, why);
}

/* False when the session is to end. */
static bool rest(Pipeline *engine)
{
    int64_t until = rounds_wanted(engine) ? 0 : MIN(engine->poll_due, next_look(engine));
    LOCKED(engine);
    while (!engine->woken && g_cond_wait_until(&engine->wake, &engine->lock, until))
        continue;
    engine->woken = false;
    return !engine->broken_off;
}

static bool loop(Pipeline *engine, Goal *goal, Finding **why)
{
    bool replicates = engine->mode != MODE_REPAIR_ONLY;
    /* Every entity waits while this connection does. Under a snapshot, only DDL can block it. */
    if (!source_set_lock_timeout(engine->source, engine->clock.snapshot_allowed ? 1000 : 3000, why))
        return false;
    /* Wishes are older than anything in the inbox, and may hold back an entity that would start by itself. */
    if (replicates && (!roster_discover(engine, why) || !commands_serve_wishes(engine, why)))
        return false;
    do {
        if (!commands_serve(engine, why) || !(replicates ? replicate(engine, why) : maintain(engine, why)) ||
            !repairs_tend(engine, why))
            return false;
        waiters_answer(engine);
    } while (!(goal && goal_settled(engine, goal)) && rest(engine));
    return true;
}

static void begin(Pipeline *engine, const FeedHead *clock)
{
    engine->sources =
        pool_new(&engine->config->source, engine->config->query_parallelism - 1, engine->session_stop);
    engine->copier = copier_new(engine);
    engine->began_at = engine->saved_at = g_get_monotonic_time();
    engine->poll_due = engine->wishes_due = 0;
    sweep_soon(engine);
    if (engine->phase == PHASE_RETRYING)
        engine_event(engine, "info", NULL,
                     _("Both servers answer again, and replication resumes where it stopped."));
    else if (engine->phase != PHASE_REPLICATING && engine->mode != MODE_REPAIR_ONLY)
        engine_event(engine, "info", NULL, _("Both servers are connected."));
    LOCKED(engine);
    g_clear_pointer(&engine->outage, finding_free);
    engine->phase = PHASE_REPLICATING;
    engine->clock = *clock;
    engine->clock_at = time(NULL);
}

bool session_run(Pipeline *engine, Goal *goal, Finding **why)
{
    FeedHead clock;
    engine->source =
        source_connect_reader(&engine->config->source, "changes", engine->session_stop, &clock, why);
    if (!engine->source)
        return false;
    begin(engine, &clock);
    /* The first row of a huge backlog may honestly take longer than the timeout, so each silence doubles it.
     */
    source_set_timeout(engine->source, engine->config->source.timeout_seconds << MIN(engine->silences, 6));
    GThread *counter = g_thread_new("pending", count_pending, engine);

    /* The pipeline's version must not move while an entity that was taken out still follows it. */
    bool released = engine->mode != MODE_REPAIR_ONLY && roster_release(engine, why);
    bool ended_well = (released || engine->mode == MODE_REPAIR_ONLY) && loop(engine, goal, why);

    bool silent = !ended_well && finding_is(*why, FINDING_SOURCE_SILENT);
    engine->silences = !silent ? 0 : engine->wrote_at > engine->began_at ? 1 : engine->silences + 1;
    cancel_request(engine->session_stop);
    g_thread_join(counter);
    if (released && target_alive(engine->target)) {
        target_rollback(engine->target);
        rounds_save_positions(engine, NULL); /* at worst, the next session reads some quiet versions again */
    }
    for (size_t i = 0; i < engine->entities->len; i++)
        entity_quiesce(engine, engine_entity(engine, i));
    g_clear_pointer(&engine->copier, copier_free);
    g_clear_pointer(&engine->sources, pool_free);
    g_clear_pointer(&engine->source, source_close);
    return ended_well;
}
