/* The status document that screens, `status` and the metrics all read. */
#include "common/text.h"
#include "engine/copy/copier.h"
#include "engine/entity/entity.h"
#include "engine/task/task.h"
#include "source/sqlserver/ct/retention.h"
#include "source/sqlserver/ct/validate.h"

#include <math.h>
#include <unistd.h>

static const char *const phase_names[] = { "connecting", "replicating", "retrying",
                                           "standby",    "suspended",   "stopped" };

static json_t *known(int64_t value, bool is_known)
{
    return is_known ? json_integer(value) : json_null();
}

static const char *activity_of(const Pipeline *engine, const Entity *entity)
{
    const EntityRecord *record = entity->record;
    if (!record->layout)
        return record->held || record->error ? "new" : "queued";
    if (entity->copy)
        return record->refilling ? "back-filling" : "copying";
    if (entity->job)
        return job_kind(entity->job) == JOB_DDL      ? "indexing"
               : job_kind(entity->job) == JOB_MIRROR ? "mirroring"
                                                     : "verifying";
    if (record->held || record->error)
        return "idle";
    if (entity->obstacle || engine->phase != PHASE_REPLICATING)
        return "waiting";
    if (record->work == STAGE_CATCHING_UP || (entity->in_round && engine->catching_up))
        return "catching-up";
    if (record->work != STAGE_LIVE || record->start)
        return "queued";
    return meter_read(&entity->meter) >= 0.5 ? "applying" : "idle";
}

/* -1 when unknown. */
static int64_t pending_rows(const Pipeline *engine, const Entity *entity)
{
    const EntityRecord *record = entity->record;
    if (engine->phase != PHASE_REPLICATING || !entity_tracked(entity) || record->halted)
        return -1;
    if (record->position.version >= engine->clock.version)
        return 0;
    if (entity->pending.since == record->position.version)
        return entity->pending.rows;
    /* Between a poll and its round, an Active entity is a few milliseconds behind. */
    bool in_step = g_str_equal(record_state(record), "active") && !entity->obstacle;
    return in_step && (!entity->in_round || g_get_monotonic_time() - engine->round_started < SECONDS(1)) ? 0
                                                                                                         : -1;
}

static json_t *copy_to_json(const Entity *entity)
{
    const EntityRecord *record = entity->record;
    int64_t done = record->copied_rows, total = entity->source_rows, eta = -1;
    if (entity->copy) {
        CopyProgress progress = copy_progress(entity->copy);
        done = progress.rows;
        eta = total >= done && progress.rate > 0 ? (int64_t)ceil((double)(total - done) / progress.rate) : -1;
    } else if (entity->job && job_kind(entity->job) == JOB_MIRROR) {
        done = job_rows_compared(entity->job);
    } else if (record->work != STAGE_COPYING) {
        return NULL;
    }
    return json_pack("{sI so so}", "done", (json_int_t)done, "total", known(MAX(total, done), total >= 0),
                     "eta_seconds", known(eta, eta >= 0));
}

static void add_finding(json_t *list, const Finding *finding, Severity *worst)
{
    if (!finding)
        return;
    json_array_append_new(list, finding_to_json(finding));
    *worst = MAX(*worst, finding->severity);
}

static bool time_left(const Pipeline *engine, const Entity *entity, int64_t *seconds)
{
    return entity_tracked(entity) && !entity->record->halted &&
           position_time_left(entity->record->current_at, &engine->clock, seconds);
}

static json_t *warnings_of(const Pipeline *engine, const Entity *entity, Severity *worst)
{
    const EntityRecord *record = entity->record;
    json_t *warnings = json_array();
    g_autoptr(Finding) stopped_by = record->held ? finding_copy(record->error) : NULL;
    int64_t left;
    g_autoptr(Finding) expiring =
        time_left(engine, entity, &left)
            ? check_expiry(engine->config, record->entity, left, engine->clock.retention_minutes)
            : NULL;
    g_autoptr(Finding) leftovers = finding_leftovers(record), differing = finding_differing(record);
    g_autoptr(Finding) unproven = finding_load_unproven(record);
    add_finding(warnings, stopped_by ? finding_severity(stopped_by, SEVERITY_WARNING) : NULL, worst);
    add_finding(warnings, expiring, worst);
    add_finding(warnings, entity->obstacle, worst);
    add_finding(warnings, entity->advice, worst);
    add_finding(warnings, unproven, worst);
    add_finding(warnings, differing, worst);
    add_finding(warnings, leftovers, worst);
    return warnings;
}

static int64_t events_of(const EntityRecord *record)
{
    return record->inserts + record->updates + record->deletes;
}

static json_t *entity_to_json(const Pipeline *engine, const Entity *entity, Severity *worst)
{
    const EntityRecord *record = entity->record;
    g_autofree char *target = entity_target(entity);
    int64_t pending = pending_rows(engine, entity), expires = 0;
    bool tracked = entity_tracked(entity);
    bool expiry_known = time_left(engine, entity, &expires);
    /* Change Tracking tells no commit times, so the lag is the time since nothing was known to be pending. */
    int64_t level_at = MAX(record->current_at, entity->pending.quiet_at);
    /* An entity that is refreshed at an interval lags only once a refresh is overdue. */
    int64_t lag = pending == 0 ? 0 : MAX(time(NULL) - level_at - entity->config->refresh_seconds, 0);

    json_t *json = json_pack(
        "{so so ss ss so so sb so so sb so so sI sI sI sI sI so so so* so}", "name",
        text_to_json(record->entity), "target", text_to_json(target), "state", record_state(record),
        "activity", activity_of(engine, entity), "warnings", warnings_of(engine, entity, worst), "version",
        known(record->position.version, tracked), "can_resume", record->layout && !record->halted, "pending",
        known(pending, pending >= 0), "lag_seconds", known(lag, pending == 0 || level_at > 0),
        "lag_estimated", pending != 0, "expires_seconds", known(expires, expiry_known), "applied_at",
        known(record->applied_at, record->applied_at > 0), "inserts", (json_int_t)record->inserts, "updates",
        (json_int_t)record->updates, "deletes", (json_int_t)record->deletes, "events",
        (json_int_t)events_of(record), "rows_per_second", (json_int_t)llround(meter_read(&entity->meter)),
        "source_rows", known(entity->source_rows, entity->source_rows >= 0), "target_rows",
        known(entity->table ? entity->table->rows : 0, entity->table || entity->mapping), "copy",
        copy_to_json(entity), "speed", speed_to_json(entity->speed));
    if (record->error && !record->held) {
        json_object_set_new(json, "finding", finding_to_json(record->error));
        *worst = SEVERITY_ERROR;
    }
    return json;
}

static json_t *server_to_json(const Endpoint *endpoint, bool connected)
{
    g_autofree char *label = endpoint_label(endpoint);
    return json_pack("{so sb}", "label", text_to_json(label), "connected", connected);
}

json_t *pipeline_status(Pipeline *engine)
{
    static const char *const healths[] = { "ok", "ok", "warning", "error" };
    LOCKED(engine);
    Severity worst = SEVERITY_OK;
    json_t *entities = json_array(), *findings = json_array();
    int64_t events = 0;
    double rate = 0;
    bool copying = false;
    for (size_t i = 0; i < engine->entities->len; i++) {
        const Entity *entity = engine_entity(engine, i);
        json_array_append_new(entities, entity_to_json(engine, entity, &worst));
        events += events_of(entity->record);
        rate += meter_read(&entity->meter);
        copying = copying || (entity->copy && entity->speed.copy_method == WRITE_BULK);
    }
    add_finding(findings, engine->outage, &worst);
    add_finding(findings, copying ? engine->bulk_tip : NULL, &worst);

    const FeedHead *clock = &engine->clock;
    bool seen = engine->clock_at > 0, running = engine->phase != PHASE_STOPPED;
    return json_pack(
        "{so so sb so sI ss ss so so ss? so so so sI sI sI so so}", "pipeline", text_to_json(engine->name),
        "note", text_to_json(engine->config->note), "running", running, "pid", known(getpid(), running),
        "as_of", (json_int_t)time(NULL), "phase", phase_names[engine->phase], "health", healths[worst],
        "source", server_to_json(&engine->config->source, engine->phase == PHASE_REPLICATING), "target",
        server_to_json(&engine->config->target, running && engine->target_connected), "guarantee",
        !seen                     ? NULL
        : clock->snapshot_allowed ? "snapshot"
                                  : "convergent",
        "version", known(clock->version, clock->version != NO_VERSION), "retention_minutes",
        known(clock->retention_minutes, clock->retention_minutes > 0), "auto_cleanup",
        seen ? json_boolean(clock->auto_cleanup) : json_null(), "total_events", (json_int_t)events,
        "rows_per_second", (json_int_t)llround(rate), "errors", (json_int_t)engine->errors, "findings",
        findings, "entities", entities);
}
