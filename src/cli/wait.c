#include "cli/ask.h"
#include "cli/remote.h"
#include "control/writer.h"
#include "engine/engine.h"
#include "engine/inquiry.h"
#include "model/text.h"
#include "source/tracking.h"

#include <glib/gi18n.h>
#include <inttypes.h>

enum { LAUNCH_SECONDS = 2 };   /* how long a pipeline that was started just before may take to show */
enum { TAKE_UP_SECONDS = 10 }; /* how long a writer may take to save its next new entity */
static const int64_t least_pause = 500 * G_TIME_SPAN_MILLISECOND;

typedef struct {
    Invocation *call;
    int64_t deadline, launch_deadline, take_up_deadline;
    int64_t version;   /* the source's, at the first look; NO_VERSION before it */
    Finding *obstacle; /* why the last look found it behind */
    GHashTable *level; /* names of the entities that were found to lack nothing */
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

/* Asks the servers whether the entity lacks anything, for when its saved version cannot tell. */
static bool lacks_nothing(Vigil *vigil, const char *name, bool tracked, Stop *stop, Finding **why)
{
    g_autoptr(json_t) command = json_pack("{s[s] si}", "entities", name, "limit", 1);
    g_autoptr(json_t) result =
        inquire_here(vigil->call->config, command, tracked ? inquire_changes : inquire_verify, stop, why);
    if (tracked)
        return member_int(result, "total", -1) == 0;
    const json_t *tally = json_array_get(json_object_get(result, "entities"), 0);
    if (json_object_get(tally, "finding"))
        return fail(why, finding_from_json(json_object_get(tally, "finding")));
    return member_int(tally, "missing", -1) == 0 && member_int(tally, "extra", -1) == 0 &&
           member_int(tally, "different", -1) == 0;
}

static bool has_caught_up(Vigil *vigil, const json_t *entity, bool running, Stop *stop, Finding **why)
{
    const char *name = member_text(entity, "name"), *state = member_text(entity, "state");
    bool held = g_str_equal(state, "hold");
    int64_t version = member_int(entity, "version", NO_VERSION);
    if (held && g_str_equal(member_text(entity, "activity"), "new"))
        return true; /* nobody has asked for it yet */
    if ((!held && !g_str_equal(state, "active")) || json_is_object(json_object_get(entity, "copy")))
        return false;
    if (version >= vigil->version)
        return true;
    /* The source's version also moves for other tables, and only a writer carries a position along. */
    bool tracked = version != NO_VERSION;
    return (held || !running || !tracked) && lacks_nothing(vigil, name, tracked, stop, why);
}

static Standing judge_entity(Vigil *vigil, const json_t *entity, bool running, Stop *stop)
{
    const char *name = member_text(entity, "name");
    Finding *why = NULL;
    if (g_hash_table_contains(vigil->level, name))
        return CAUGHT_UP;
    if (has_caught_up(vigil, entity, running, stop, &why)) {
        g_hash_table_add(vigil->level, g_strdup(name));
        return CAUGHT_UP;
    }
    if (why)
        return note_failure(vigil, why);

    bool may_launch =
        !running && (vigil->deadline != NO_DEADLINE || g_get_monotonic_time() < vigil->launch_deadline);
    Standing prospect = may_launch ? BEHIND : HOPELESS;
    if (json_object_get(entity, "finding"))
        return note(vigil, prospect, finding_from_json(json_object_get(entity, "finding")));
    if (!running)
        return note(
            vigil, prospect,
            finding_new("not-running", _("The pipeline is not running, and %s has not caught up."), name));
    if (g_str_equal(member_text(entity, "state"), "hold"))
        return note(vigil, HOPELESS,
                    finding_new("on-hold", _("%s is on Hold, and has changes that are not applied."), name));
    return note(vigil, BEHIND, finding_new("not-caught-up", _("%s has not caught up in time."), name));
}

/* Takes the finding. A writer that has only just started or reloaded is still taking its entities up. */
static Standing await_take_up(Vigil *vigil, Finding *obstacle)
{
    if (!vigil->obstacle || !g_str_equal(vigil->obstacle->cause, obstacle->cause))
        vigil->take_up_deadline = deadline_after(TAKE_UP_SECONDS);
    bool patient = vigil->deadline != NO_DEADLINE || g_get_monotonic_time() < vigil->take_up_deadline;
    return note(vigil, patient ? BEHIND : HOPELESS, obstacle);
}

static Standing look_at_saved_state(Vigil *vigil, Stop *stop)
{
    Config *config = vigil->call->config;
    Finding *why = NULL;
    if (!passwords_resolve(config, PASSWORD_BOTH, stop, &why) ||
        (vigil->version == NO_VERSION && !read_version(vigil, stop, &why)))
        return note_failure(vigil, why);
    g_autoptr(json_t) status = engine_saved_status(config, stop, &why);
    Finding *difference = NULL;
    bool running = member_flag(status, "running");
    if (!status || !writer_compare(config, true, stop, &difference, &why))
        return note_failure(vigil, why);
    if (difference)
        return await_take_up(vigil, difference);

    const json_t *entities = json_object_get(status, "entities");
    if (json_array_size(entities) == 0)
        return await_take_up(
            vigil, finding_new("not-caught-up", _("No table of this pipeline has been taken up yet.")));
    Standing standing = CAUGHT_UP;
    for (size_t i = 0; i < json_array_size(entities) && standing == CAUGHT_UP; i++)
        standing = judge_entity(vigil, json_array_get(entities, i), running, stop);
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
    int64_t cost;
    do {
        int64_t began = g_get_monotonic_time();
        standing = look(vigil, stop);
        cost = g_get_monotonic_time() - began; /* looking takes at most half of the time */
    } while (standing == BEHIND && stop_sleep(stop, MAX(least_pause, cost)));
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

    g_autoptr(GHashTable) level = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    vigil.level = level;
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
