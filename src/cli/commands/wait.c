#include "cli/ask.h"
#include "cli/remote.h"
#include "common/text.h"
#include "engine/pipeline.h"
#include "query/query.h"
#include "service/remote_writer.h"
#include "source/sqlserver/ct/marks.h"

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
} WaitState;

typedef enum { CAUGHT_UP, BEHIND, HOPELESS } Standing;

static Standing note(WaitState *waiting, Standing standing, Finding *obstacle)
{
    finding_free(waiting->obstacle);
    waiting->obstacle = obstacle;
    return standing;
}

static Standing note_failure(WaitState *waiting, Finding *why)
{
    if (finding_is(why, FINDING_CANCELLED) && waiting->obstacle) {
        finding_free(why);
        return HOPELESS;
    }
    /* A lost server may come back, which is worth waiting for only up to a time limit. */
    bool passing =
        why->remedy == REMEDY_RETRY || (why->remedy == REMEDY_RECONNECT && waiting->deadline != NO_DEADLINE);
    return note(waiting, passing ? BEHIND : HOPELESS, why);
}

static bool read_version(WaitState *waiting, Cancel *cancel, Finding **why)
{
    FeedHead clock;
    g_autoptr(Source) source =
        source_connect_reader(&waiting->call->config->source, "wait", cancel, &clock, why);
    if (source)
        waiting->version = MAX(clock.version, 0);
    return source;
}

/* Asks the servers whether the entity lacks anything, for when its saved version cannot tell. */
static bool lacks_nothing(WaitState *waiting, const char *name, bool tracked, Cancel *cancel, Finding **why)
{
    g_autoptr(json_t) command = json_pack("{s[s] si}", "entities", name, "limit", 1);
    g_autoptr(json_t) result =
        query_here(waiting->call->config, command, tracked ? query_changes : query_verify, cancel, why);
    if (tracked)
        return member_int(result, "total", -1) == 0;
    const json_t *tally = json_array_get(json_object_get(result, "entities"), 0);
    if (json_object_get(tally, "finding"))
        return fail(why, finding_from_json(json_object_get(tally, "finding")));
    return member_int(tally, "missing", -1) == 0 && member_int(tally, "extra", -1) == 0 &&
           member_int(tally, "different", -1) == 0;
}

static bool has_caught_up(WaitState *waiting, const json_t *entity, bool running, Cancel *cancel,
                          Finding **why)
{
    const char *name = member_text(entity, "name"), *state = member_text(entity, "state");
    bool held = g_str_equal(state, "hold");
    int64_t version = member_int(entity, "version", NO_VERSION);
    if (held && g_str_equal(member_text(entity, "activity"), "new"))
        return true; /* nobody has asked for it yet */
    if ((!held && !g_str_equal(state, "active")) || json_is_object(json_object_get(entity, "copy")))
        return false;
    if (version >= waiting->version)
        return true;
    /* The source's version also moves for other tables, and only a writer carries a position along. */
    bool tracked = version != NO_VERSION;
    return (held || !running || !tracked) && lacks_nothing(waiting, name, tracked, cancel, why);
}

static Standing judge_entity(WaitState *waiting, const json_t *entity, bool running, Cancel *cancel)
{
    const char *name = member_text(entity, "name");
    Finding *why = NULL;
    if (g_hash_table_contains(waiting->level, name))
        return CAUGHT_UP;
    if (has_caught_up(waiting, entity, running, cancel, &why)) {
        g_hash_table_add(waiting->level, g_strdup(name));
        return CAUGHT_UP;
    }
    if (why)
        return note_failure(waiting, why);

    bool may_launch =
        !running && (waiting->deadline != NO_DEADLINE || g_get_monotonic_time() < waiting->launch_deadline);
    Standing prospect = may_launch ? BEHIND : HOPELESS;
    if (json_object_get(entity, "finding"))
        return note(waiting, prospect, finding_from_json(json_object_get(entity, "finding")));
    if (!running)
        return note(waiting, prospect,
                    finding_new(FINDING_NOT_RUNNING,
                                _("The pipeline is not running, and %s has not caught up."), name));
    if (g_str_equal(member_text(entity, "state"), "hold"))
        return note(
            waiting, HOPELESS,
            finding_new(FINDING_ON_HOLD, _("%s is on Hold, and has changes that are not applied."), name));
    return note(waiting, BEHIND,
                finding_new(FINDING_NOT_CAUGHT_UP, _("%s has not caught up in time."), name));
}

/* Takes the finding. A writer that has only just started or reloaded is still taking its entities up. */
static Standing await_take_up(WaitState *waiting, Finding *obstacle)
{
    if (!waiting->obstacle || !g_str_equal(waiting->obstacle->cause, obstacle->cause))
        waiting->take_up_deadline = deadline_after(TAKE_UP_SECONDS);
    bool patient = waiting->deadline != NO_DEADLINE || g_get_monotonic_time() < waiting->take_up_deadline;
    return note(waiting, patient ? BEHIND : HOPELESS, obstacle);
}

static Standing look_at_saved_state(WaitState *waiting, Cancel *cancel)
{
    Config *config = waiting->call->config;
    Finding *why = NULL;
    if (!passwords_resolve(config, PASSWORD_BOTH, cancel, &why) ||
        (waiting->version == NO_VERSION && !read_version(waiting, cancel, &why)))
        return note_failure(waiting, why);
    g_autoptr(json_t) status = saved_status(config, cancel, &why);
    Finding *difference = NULL;
    bool running = member_flag(status, "running");
    if (!status || !writer_compare(config, true, cancel, &difference, &why))
        return note_failure(waiting, why);
    if (difference)
        return await_take_up(waiting, difference);

    const json_t *entities = json_object_get(status, "entities");
    if (json_array_size(entities) == 0)
        return await_take_up(waiting, finding_new(FINDING_NOT_CAUGHT_UP,
                                                  _("No table of this pipeline has been taken up yet.")));
    Standing standing = CAUGHT_UP;
    for (size_t i = 0; i < json_array_size(entities) && standing == CAUGHT_UP; i++)
        standing = judge_entity(waiting, json_array_get(entities, i), running, cancel);
    if (standing == BEHIND && running) {
        /* A writer whose tables are quiet saves its version only now and then. */
        g_autoptr(json_t) save = json_pack("{ss}", "command", "save");
        json_decref(store_command(config, save, cancel, NULL));
    }
    return standing;
}

static Standing look(WaitState *waiting, Cancel *cancel)
{
    Finding *why = NULL;
    g_autoptr(json_t) command = json_command("wait", NULL);
    g_autoptr(json_t) result = pipeline_ask(waiting->call->config, command, cancel, NO_DEADLINE, &why);
    if (result) {
        waiting->version = member_int(result, "version", 0);
        return CAUGHT_UP;
    }
    if (forgive_absence(&why, cancel))
        return look_at_saved_state(waiting, cancel);
    return note(waiting, HOPELESS, why);
}

typedef struct {
    Cancel *cancel;
    int64_t deadline;
} Alarm;

static void *sound_alarm(void *data)
{
    const Alarm *alarm = data;
    cancel_sleep(alarm->cancel, alarm->deadline - g_get_monotonic_time());
    cancel_request(alarm->cancel);
    return NULL;
}

/* One stop stands for the signals and the time limit, so that both end a wait on any server. */
static bool wait_until_caught_up(WaitState *waiting)
{
    g_autoptr(Cancel) cancel = cancel_new();
    Alarm alarm = { cancel, waiting->deadline };
    GThread *clock = waiting->deadline != NO_DEADLINE ? g_thread_new("timeout", sound_alarm, &alarm) : NULL;
    cancel_watch(waiting->call->cancel, (CancelFunc)cancel_request, cancel);
    Standing standing;
    int64_t cost;
    do {
        int64_t began = g_get_monotonic_time();
        standing = look(waiting, cancel);
        cost = g_get_monotonic_time() - began; /* looking takes at most half of the time */
    } while (standing == BEHIND && cancel_sleep(cancel, MAX(least_pause, cost)));
    cancel_unwatch(waiting->call->cancel, cancel);
    cancel_request(cancel);
    if (clock)
        g_thread_join(clock);
    return standing == CAUGHT_UP;
}

int run_wait(Invocation *call)
{
    WaitState waiting = { call, NO_DEADLINE, deadline_after(LAUNCH_SECONDS), .version = NO_VERSION };
    if (call->options.timeout) {
        char *end;
        double seconds = g_ascii_strtod(call->options.timeout, &end);
        if (*end || !(seconds > 0 && seconds < 1e9))
            return usage_error(_("--timeout takes a number of seconds above 0, not \"%s\"."),
                               call->options.timeout);
        waiting.deadline = deadline_after(seconds);
    }

    g_autoptr(GHashTable) level = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    waiting.level = level;
    bool caught_up = wait_until_caught_up(&waiting);
    g_autoptr(Finding) why = waiting.obstacle;
    if (caught_up) {
        g_autofree char *version = g_strdup_printf("%" PRId64, waiting.version);
        print_line(stdout, _("Caught up with version %s."), version);
        return EXIT_WELL;
    }
    if (finding_is(why, FINDING_CANCELLED) && !cancel_requested(call->cancel)) {
        finding_free(why);
        why = finding_new(FINDING_NOT_CAUGHT_UP, _("The pipeline has not caught up in time."));
    }
    return report_failure(call->config, why);
}
