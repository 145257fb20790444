#include "engine/pipeline.h"

#include "common/text.h"
#include "config/digest.h"
#include "engine/command/handlers.h"
#include "engine/command/repair.h"
#include "engine/entity/set.h"
#include "engine/session.h"
#include "source/sqlserver/setup/setup.h"

#include <glib/gi18n.h>

#define LONGEST_BACKOFF SECONDS(15)
#define STANDBY_INTERVAL SECONDS(1)
#define STOP_GRACE SECONDS(2) /* for saving the positions, before the target's link is cut too */
#define ONCE_ATTEMPTS 8
#define ONCE_STANDBY_ATTEMPTS 3 /* a killed writer's lock outlives it by a moment */

static void disconnect_target(Pipeline *engine)
{
    g_clear_pointer(&engine->target, target_close);
    LOCKED(engine);
    engine->target_connected = false;
}

static bool load_state(Pipeline *engine, Finding **why)
{
    GPtrArray *records = state_load(engine->target, engine->name, why);
    if (records)
        roster_load(engine, records);
    return records != NULL;
}

static bool save_settings(Pipeline *engine, Finding **why)
{
    g_autoptr(json_t) digest = config_digest(engine->config);
    config_digest_narrow(digest);
    return state_save_writer(engine->target, engine->name, digest, why);
}

static bool take_lease(Pipeline *engine, Finding **why)
{
    if (!engine->target) {
        engine->target = target_connect(&engine->config->target, "changes", engine->target_stop, why);
        if (!engine->target)
            return false;
        LOCKED(engine);
        engine->target_connected = true;
        finding_free(engine->bulk_tip);
        engine->bulk_tip = check_bulk_load(target_info(engine->target));
    }
    /* Again for each session: a COMMIT of the last one may still be on its way. */
    return lease_take(&engine->lease, engine->target, engine->name, why) &&
           (engine->mode == MODE_REPAIR_ONLY || save_settings(engine, why));
}

/* A standby takes over one day, so it must be the writer's pipeline. Its file may still be an edit of that.
 */
static bool may_stand_by(Pipeline *engine, Finding **why)
{
    g_autoptr(json_t) writer = NULL, own = config_digest(engine->config);
    if (!state_load_writer(engine->target, engine->name, &writer, why))
        return false;
    const char *foreign = roster_foreign_entity(engine);
    if (!foreign && config_digest_same_source(writer, own))
        return true;
    Finding *finding =
        foreign ? finding_new(FINDING_OTHER_FILE,
                              _("The name %s and this target belong to a process that replicates only other "
                                "tables, such as %s."),
                              engine->name, foreign)
                : finding_new(
                      FINDING_OTHER_FILE,
                      _("The name %s and this target belong to a process whose file gives another source."),
                      engine->name);
    return fail(why, finding_advice(finding, _("If these are two pipelines, give this file another name with "
                                               "the setting \"name\". Otherwise use the file that runs.")));
}

/* Takes the finding. */
static void enter(Pipeline *engine, Phase phase, Finding *finding)
{
    if (phase == PHASE_STANDBY && engine->phase != phase && engine->mode == MODE_FOLLOW)
        engine_event(engine, "info", NULL,
                     _("Another process writes this pipeline. This one waits as a standby."));
    else if (phase == PHASE_SUSPENDED && engine->phase != phase)
        engine_event(engine, "warn", NULL, _("Everything is paused, and the source is disconnected."));
    else if (phase == PHASE_RETRYING && !finding_is(engine->outage, finding->kind))
        engine_event(engine, "error", NULL, "%s", finding->cause);
    if (phase != PHASE_RETRYING && engine->mode == MODE_FOLLOW)
        finding_severity(finding, SEVERITY_WARNING);
    LOCKED(engine);
    engine->errors += phase == PHASE_RETRYING;
    engine->phase = phase;
    finding_free(engine->outage);
    engine->outage = finding;
}

static bool interrupted(Pipeline *engine)
{
    LOCKED(engine);
    return engine->broken_off;
}

/* Between sessions, commands still get an answer. */
static void idle(Pipeline *engine, int64_t duration)
{
    int64_t until = g_get_monotonic_time() + duration;
    do {
        commands_defer(engine, engine->outage);
        waiters_dismiss(engine, engine->outage, engine->phase == PHASE_RETRYING);
        LOCKED(engine);
        if (!engine->woken)
            g_cond_wait_until(&engine->wake, &engine->lock, until);
        engine->woken = false;
    } while (!interrupted(engine) && g_get_monotonic_time() < until);
}

/* False when the engine is to stop. */
static bool prepare_attempt(Pipeline *engine, bool *suspended)
{
    g_mutex_lock(&engine->lock);
    Config *previous = engine->next_config ? engine->config : NULL;
    if (previous)
        engine->config = g_steal_pointer(&engine->next_config);
    cancel_unref(engine->session_stop);
    engine->session_stop = cancel_new();
    engine->broken_off = false;
    *suspended = engine->suspended;
    if (engine->phase == PHASE_SUSPENDED && !engine->suspended) {
        engine->phase = PHASE_CONNECTING;
        g_clear_pointer(&engine->outage, finding_free);
    }
    bool stopping = engine->stopping;
    g_mutex_unlock(&engine->lock);
    if (previous) {
        if (!endpoint_equal(&previous->target, &engine->config->target))
            disconnect_target(engine);
        roster_rebuild(engine);
        config_unref(previous);
        engine_event(engine, "info", NULL, _("The configuration was loaded again."));
    }
    return !stopping;
}

static Finding *finding_suspended(void)
{
    Finding *finding = finding_new(FINDING_SUSPENDED, _("The operator has paused everything."));
    return finding_fix(finding, FIX_BY_COMMAND, g_strdup("resume"));
}

/* A run that is to end by itself waits out a lost link, but not a server that it never reached. */
static bool gives_up(const Pipeline *engine, int failures)
{
    if (engine->mode == MODE_FOLLOW)
        return finding_is(engine->outage, FINDING_OTHER_FILE);
    if (engine->phase == PHASE_STANDBY)
        return failures >= ONCE_STANDBY_ATTEMPTS;
    bool passing = engine->began_at || finding_is(engine->outage, FINDING_SOURCE_UNAVAILABLE);
    return engine->mode == MODE_REPAIR_ONLY || !passing || engine->outage->remedy == REMEDY_FIX ||
           failures >= ONCE_ATTEMPTS;
}

static void keep_replicating(Pipeline *engine)
{
    Goal goal = goal_now(engine);
    bool suspended;
    for (int failures = 0; prepare_attempt(engine, &suspended);) {
        if (suspended) {
            enter(engine, PHASE_SUSPENDED, finding_suspended());
            repairs_refuse(engine, engine->outage);
            idle(engine, SECONDS(60));
            continue;
        }
        int64_t attempted_at = g_get_monotonic_time();
        Finding *failure = NULL;
        bool leased = take_lease(engine, &failure), standby = finding_is(failure, FINDING_STANDBY);
        bool loaded = (leased || standby) && load_state(engine, &failure);
        Finding *refusal = NULL;
        if (standby && loaded && !may_stand_by(engine, &refusal)) {
            finding_free(failure);
            failure = refusal;
            standby = loaded = false;
        }
        bool ended_well =
            leased && loaded && session_run(engine, engine->mode == MODE_ONCE ? &goal : NULL, &failure);
        if (ended_well || interrupted(engine)) {
            g_autoptr(Finding) ended = finding_new(FINDING_CANCELLED, _("The work was cancelled."));
            repairs_refuse(engine, ended);
            finding_free(failure);
            if (interrupted(engine))
                continue;
            return;
        }

        /* Only a source that never answered leaves the target's link beyond suspicion. */
        bool had_session = engine->began_at >= attempted_at;
        if (!loaded || had_session)
            disconnect_target(engine);
        bool got_on = MAX(engine->wrote_at, engine->copied_at) > engine->began_at ||
                      g_get_monotonic_time() - engine->began_at > LONGEST_BACKOFF;
        failures = had_session && got_on ? 1 : failures + 1;
        enter(engine, standby ? PHASE_STANDBY : PHASE_RETRYING, failure);
        if (gives_up(engine, failures))
            return;
        if (engine->mode == MODE_REPAIR_ONLY) {
            cancel_sleep(engine->target_stop, STANDBY_INTERVAL);
            continue;
        }
        repairs_refuse(engine, engine->outage);
        idle(engine,
             standby ? STANDBY_INTERVAL : MIN(MILLISECONDS(125) << MIN(failures, 10), LONGEST_BACKOFF));
    }
}

static Finding *finding_ended(Pipeline *engine)
{
    return engine->outage ? finding_copy(engine->outage)
                          : finding_new(FINDING_NOT_RUNNING, _("The pipeline has stopped."));
}

static void *run(void *data)
{
    Pipeline *engine = data;
    keep_replicating(engine);
    g_clear_pointer(&engine->target, target_close);

    g_mutex_lock(&engine->lock);
    engine->phase = PHASE_STOPPED;
    if (engine->stopping)
        g_clear_pointer(&engine->outage, finding_free);
    g_clear_pointer(&engine->next_config, config_unref);
    g_autoptr(Finding) ended = finding_ended(engine);
    g_mutex_unlock(&engine->lock);
    commands_defer(engine, ended);
    repairs_refuse(engine, ended);
    waiters_dismiss(engine, ended, false);
    cancel_request(engine->target_stop);
    if (engine->listener.on_end)
        engine->listener.on_end(engine->listener.data);
    return NULL;
}

Pipeline *pipeline_start(Config *config, PipelineMode mode, PipelineListener listener)
{
    Pipeline *engine = engine_new(config, mode, listener);
    engine->session_stop = cancel_new();
    engine->target_stop = cancel_new();
    roster_rebuild(engine);
    engine->thread = g_thread_new("engine", run, engine);
    return engine;
}

static void *cut_target_later(void *cancel)
{
    cancel_sleep(cancel, STOP_GRACE);
    cancel_request(cancel);
    return NULL;
}

/* Under the lock. */
static void end_session(Pipeline *engine)
{
    engine->broken_off = true;
    cancel_request(engine->session_stop);
    engine_wake(engine);
}

void pipeline_stop(Pipeline *engine)
{
    LOCKED(engine);
    if (engine->stopping)
        return;
    engine->stopping = true;
    engine->deadline = g_thread_new("deadline", cut_target_later, engine->target_stop);
    end_session(engine);
}

json_t *pipeline_finish(Pipeline *engine)
{
    g_thread_join(engine->thread);
    if (engine->deadline)
        g_thread_join(engine->deadline);
    json_t *status = pipeline_status(engine);
    engine_free(engine);
    return status;
}

Config *pipeline_config(Pipeline *engine)
{
    LOCKED(engine);
    return config_ref(engine->next_config ? engine->next_config : engine->config);
}

/* Queues the request, with the configuration that it brings, or else returns why not. */
static Finding *enqueue(Pipeline *engine, Request *request, Config *config)
{
    LOCKED(engine);
    if (engine->phase == PHASE_STOPPED)
        return finding_ended(engine);
    if (config) {
        g_clear_pointer(&engine->next_config, config_unref);
        engine->next_config = config_ref(config);
    }
    g_queue_push_tail(&engine->inbox, request);
    if (config)
        end_session(engine);
    engine_wake(engine);
    return NULL;
}

void pipeline_submit(Pipeline *engine, Request *request)
{
    const char *name = member_text(request->command, "command");
    bool suspend = g_strcmp0(name, "suspend") == 0;
    if (suspend || g_strcmp0(name, "resume") == 0) {
        /* Not through the inbox: the point is to break off whatever the engine is doing. */
        g_mutex_lock(&engine->lock);
        if (engine->suspended != suspend) {
            engine->suspended = suspend;
            end_session(engine);
        }
        g_mutex_unlock(&engine->lock);
        request_succeed(request, NULL);
        return;
    }
    Finding *refusal = enqueue(engine, request, NULL);
    if (refusal)
        request_fail(request, refusal);
}

void pipeline_reload(Pipeline *engine, Config *config, Request *request)
{
    Finding *refusal = g_str_equal(config->name, engine->name)
                           ? enqueue(engine, request, config)
                           : finding_new(FINDING_RESTART_NEEDED,
                                         _("A running pipeline cannot change its name. Stop it first."));
    if (refusal)
        request_fail(request, refusal);
}
