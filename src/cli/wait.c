#include "cli/command.h"
#include "cli/remote.h"
#include "engine/engine.h"
#include "model/text.h"
#include "source/tracking.h"

#include <glib/gi18n.h>
#include <inttypes.h>

enum { LAUNCH_SECONDS = 2 }; /* how long a pipeline that was started just before may take to show */
static const int64_t look_interval = 500 * G_TIME_SPAN_MILLISECOND;

typedef struct {
    Invocation *call;
    int64_t deadline, launch_deadline;
    int64_t version;   /* the source's, at the first look; NO_VERSION before it */
    Finding *obstacle; /* why the last look found it behind */
} Vigil;

typedef enum { CAUGHT_UP, BEHIND, HOPELESS } Standing;

static Standing note(Vigil *vigil, Standing standing, Finding *obstacle)
{
    finding_free(vigil->obstacle);
    vigil->obstacle = obstacle;
    return standing;
}

static Standing note_failure(Vigil *vigil, Finding *why)
{
    if (finding_is(why, "cancelled") && vigil->obstacle) {
        finding_free(why);
        return HOPELESS;
    }
    /* A lost server may come back, which is worth waiting for only up to a time limit. */
    bool passing =
        why->remedy == REMEDY_RETRY || (why->remedy == REMEDY_RECONNECT && vigil->deadline != NO_DEADLINE);
    return note(vigil, passing ? BEHIND : HOPELESS, why);
}

static bool read_version(Vigil *vigil, Stop *stop, Finding **why)
{
    SourceClock clock;
    g_autoptr(Source) source = source_connect_reader(&vigil->call->config->source, "wait", stop, &clock, why);
    if (source)
        vigil->version = MAX(clock.version, 0);
    return source;
}

static bool has_applied(const json_t *entity, int64_t version)
{
    const char *state = member_text(entity, "state");
    if (g_strcmp0(state, "active") != 0 && g_strcmp0(state, "hold") != 0)
        return false;
    if (json_is_object(json_object_get(entity, "copy")))
        return false;
    return member_int(entity, "version", NO_VERSION) >= version || member_int(entity, "pending", -1) == 0;
}

/* A table that only a pattern names waits on Hold until someone starts it. */
static bool is_unwanted(const Config *config, const json_t *entity)
{
    if (g_strcmp0(member_text(entity, "state"), "hold") != 0 ||
        member_int(entity, "version", NO_VERSION) >= 0)
        return false;
    for (guint i = 0; i < config->entities->len; i++)
        if (g_ascii_strcasecmp(((EntityConfig *)config->entities->pdata[i])->name,
                               member_text(entity, "name")) == 0)
            return false;
    return true;
}

static Standing judge_entity(Vigil *vigil, const json_t *entity, bool running)
{
    const char *name = member_text(entity, "name");
    if (has_applied(entity, vigil->version) || is_unwanted(vigil->call->config, entity))
        return CAUGHT_UP;
    Finding *error = finding_from_json(json_object_get(entity, "finding"));
    if (error)
        return note(vigil, running || vigil->deadline == NO_DEADLINE ? HOPELESS : BEHIND, error);
    if (!running) {
        bool may_launch = vigil->deadline != NO_DEADLINE || g_get_monotonic_time() < vigil->launch_deadline;
        return note(
            vigil, may_launch ? BEHIND : HOPELESS,
            finding_new("not-running", _("The pipeline is not running, and %s has not caught up."), name));
    }
    if (g_strcmp0(member_text(entity, "state"), "hold") == 0 && member_int(entity, "pending", 0) > 0)
        return note(vigil, HOPELESS,
                    finding_new("not-caught-up", _("%s is on Hold with rows pending."), name));
    return note(vigil, BEHIND, finding_new("not-caught-up", _("%s has not caught up in time."), name));
}

static Standing look_at_saved_state(Vigil *vigil, Stop *stop)
{
    Config *config = vigil->call->config;
    Finding *why = NULL;
    if (!passwords_resolve(config, PASSWORD_BOTH, stop, &why) ||
        (vigil->version == NO_VERSION && !read_version(vigil, stop, &why)))
        return note_failure(vigil, why);
    g_autoptr(json_t) status = engine_saved_status(config, stop, &why);
    if (!status)
        return note_failure(vigil, why);

    bool running = member_flag(status, "running");
    Standing standing = CAUGHT_UP;
    const json_t *entities = json_object_get(status, "entities");
    for (size_t i = 0; i < json_array_size(entities) && standing != HOPELESS; i++) {
        Standing its = judge_entity(vigil, json_array_get(entities, i), running);
        standing = MAX(standing, its);
    }
    if (standing == BEHIND && running) {
        /* A writer whose tables are quiet saves its version only now and then. */
        g_autoptr(json_t) save = json_pack("{ss}", "command", "save");
        json_decref(engine_record_wish(config, save, stop, NULL));
    }
    return standing;
}

static Standing look(Vigil *vigil, Stop *stop)
{
    Finding *why = NULL;
    g_autoptr(json_t) command = command_new("wait", NULL);
    g_autoptr(json_t) result = pipeline_ask(vigil->call->config, command, stop, NO_DEADLINE, &why);
    if (result) {
        vigil->version = member_int(result, "version", 0);
        return CAUGHT_UP;
    }
    if (forgive_absence(&why, stop))
        return look_at_saved_state(vigil, stop);
    return note(vigil, HOPELESS, why);
}

typedef struct {
    Stop *stop;
    int64_t deadline;
} Alarm;

static void *sound_alarm(void *data)
{
    const Alarm *alarm = data;
    stop_sleep(alarm->stop, alarm->deadline - g_get_monotonic_time());
    stop_raise(alarm->stop);
    return NULL;
}

/* One stop stands for the signals and the time limit, so that both end a wait on any server. */
static bool keep_vigil(Vigil *vigil)
{
    g_autoptr(Stop) stop = stop_new();
    Alarm alarm = { stop, vigil->deadline };
    GThread *clock = vigil->deadline != NO_DEADLINE ? g_thread_new("timeout", sound_alarm, &alarm) : NULL;
    stop_watch(vigil->call->stop, (StopFunc)stop_raise, stop);
    Standing standing;
    while ((standing = look(vigil, stop)) == BEHIND && stop_sleep(stop, look_interval))
        continue;
    stop_unwatch(vigil->call->stop, stop);
    stop_raise(stop);
    if (clock)
        g_thread_join(clock);
    return standing == CAUGHT_UP;
}

int command_wait(Invocation *call)
{
    Vigil vigil = { call, NO_DEADLINE, deadline_after(LAUNCH_SECONDS), .version = NO_VERSION };
    if (call->options.timeout) {
        char *end;
        double seconds = g_ascii_strtod(call->options.timeout, &end);
        if (*end || !(seconds > 0 && seconds < 1e9))
            return usage_error(_("--timeout takes a number of seconds above 0, not \"%s\"."),
                               call->options.timeout);
        vigil.deadline = deadline_after(seconds);
    }

    bool caught_up = keep_vigil(&vigil);
    g_autoptr(Finding) why = vigil.obstacle;
    if (caught_up) {
        g_autofree char *version = g_strdup_printf("%" PRId64, vigil.version);
        print_line(stdout, _("Caught up with version %s."), version);
        return EXIT_WELL;
    }
    if (finding_is(why, "cancelled") && !stop_raised(call->stop)) {
        finding_free(why);
        why = finding_new("not-caught-up", _("The pipeline has not caught up in time."));
    }
    return report_failure(call->config, why);
}
