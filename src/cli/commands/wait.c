#include "cli/command.h"
#include "cli/remote.h"
#include "common/text.h"
#include "protocol/report.h"
#include "service/saved_state.h"
#include "state/record_status.h"
#include "state/store.h"

#include <glib/gi18n.h>

enum { LAUNCH_SECONDS = 2 };   /* how long a pipeline that was started just before may take to show */
enum { TAKE_UP_SECONDS = 10 }; /* how long a writer may take to save its next new entity */
static const int64_t least_pause = 500 * G_TIME_SPAN_MILLISECOND;

typedef struct {
    Config *config;
    Cancel *cancel; /* stands for the signals and the time limit, so that both end a wait on any server */
    int64_t deadline, launch_deadline, take_up_deadline;
    Position goal;     /* the source's, at the first poll; none before it */
    Finding *obstacle; /* why the last poll found it behind */
    GHashTable *level; /* names of the entities that were found to lack nothing */
} WaitState;

typedef enum { CAUGHT_UP, BEHIND, FAILED } Outcome;

static Outcome note(WaitState *waiting, Outcome outcome, Finding *obstacle)
{
    finding_free(waiting->obstacle);
    waiting->obstacle = obstacle;
    return outcome;
}

static Outcome note_failure(WaitState *waiting, Finding *why)
{
    if (finding_is(why, FINDING_CANCELLED) && waiting->obstacle) {
        finding_free(why);
        return FAILED;
    }
    /* A lost server may come back, which is worth waiting for only up to a time limit. */
    bool passing =
        why->remedy == REMEDY_RETRY || (why->remedy == REMEDY_RECONNECT && waiting->deadline != NO_DEADLINE);
    return note(waiting, passing ? BEHIND : FAILED, why);
}

/* Asks the servers whether the entity lacks anything, for when its saved version cannot tell. */
static bool lacks_nothing(WaitState *waiting, const char *name, bool tracked, Finding **why)
{
    Command command = { tracked ? COMMAND_CHANGES : COMMAND_VERIFY, (char *[]){ (char *)name, NULL },
                        .limit = 1 };
    g_autoptr(json_t) result = query_here(waiting->config, &command, waiting->cancel, why);
    if (tracked)
        return member_int(result, "total", -1) == 0;
    g_autoptr(GPtrArray) reports = list_from_json(&reports_codec, "entities", result);
    const ComparisonReport *report = reports->len ? reports->pdata[0] : NULL;
    if (report && report->finding)
        return fail(why, finding_copy(report->finding));
    return report && report_differing(report) == 0;
}

static bool has_caught_up(WaitState *waiting, const EntityRecord *record, bool running, Finding **why)
{
    if (record->paused && !record->layout)
        return true; /* nobody has asked for it yet */
    Standing standing = record_standing(record, waiting->goal);
    if (standing != STANDING_UNSURE)
        return standing == STANDING_LEVEL;
    /* The source's version also moves for other tables, and only a writer carries a position along. */
    bool tracked = position_known(record->progress.position);
    return (record->paused || !running || !tracked) && lacks_nothing(waiting, record->entity, tracked, why);
}

static Outcome check_entity(WaitState *waiting, const EntityRecord *record, bool running)
{
    const char *name = record->entity;
    Finding *why = NULL;
    if (g_hash_table_contains(waiting->level, name))
        return CAUGHT_UP;
    if (has_caught_up(waiting, record, running, &why)) {
        g_hash_table_add(waiting->level, g_strdup(name));
        return CAUGHT_UP;
    }
    if (why)
        return note_failure(waiting, why);

    bool may_launch =
        !running && (waiting->deadline != NO_DEADLINE || g_get_monotonic_time() < waiting->launch_deadline);
    Outcome outcome = may_launch ? BEHIND : FAILED;
    if (record_state(record) == STATE_ERROR)
        return note(waiting, outcome, why_not_caught_up(record));
    if (!running)
        return note(waiting, outcome,
                    finding_new(FINDING_NOT_RUNNING,
                                _("The pipeline is not running, and %s has not caught up."), name));
    if (record->paused)
        return note(waiting, FAILED, why_not_caught_up(record));
    return note(waiting, BEHIND,
                finding_new(FINDING_NOT_CAUGHT_UP, _("%s has not caught up in time."), name));
}

/* Takes the finding. A writer that has only just started or reloaded is still taking its entities up. */
static Outcome await_take_up(WaitState *waiting, Finding *obstacle)
{
    if (!waiting->obstacle || !g_str_equal(waiting->obstacle->cause, obstacle->cause))
        waiting->take_up_deadline = deadline_after(TAKE_UP_SECONDS);
    bool patient = waiting->deadline != NO_DEADLINE || g_get_monotonic_time() < waiting->take_up_deadline;
    return note(waiting, patient ? BEHIND : FAILED, obstacle);
}

static bool read_goal(WaitState *waiting, Finding **why)
{
    FeedHead head;
    g_autoptr(Source) source = source_connect(&waiting->config->source, "wait", waiting->cancel, why);
    if (!source || !feed_class(waiting->config, NULL)->head(source, &head, why))
        return false;
    waiting->goal = position_known(head.newest) ? head.newest : position_from_number(0);
    return true;
}

/* Asks the process that runs the pipeline here, or else the saved state. */
static Outcome poll_once(WaitState *waiting)
{
    Config *config = waiting->config;
    Cancel *cancel = waiting->cancel;
    Finding *why = NULL;
    g_autoptr(CommandResult) result =
        pipeline_command(config, &(Command){ .kind = COMMAND_WAIT }, cancel, &why);
    if (result) {
        waiting->goal = result->reached;
        return CAUGHT_UP;
    }
    if (!clear_if_not_here(&why, cancel))
        return note(waiting, FAILED, why);

    g_auto(SavedState) saved = { 0 };
    if (!passwords_resolve(config, PASSWORD_BOTH, cancel, &why) ||
        (!position_known(waiting->goal) && !read_goal(waiting, &why)) ||
        !saved_state_read(&saved, NULL, config, cancel, &why))
        return note_failure(waiting, why);
    if (saved.difference)
        return await_take_up(waiting, finding_copy(saved.difference));
    if (saved.entities->len == 0)
        return await_take_up(waiting, finding_new(FINDING_NOT_CAUGHT_UP,
                                                  _("No table of this pipeline has been taken up yet.")));

    Outcome outcome = CAUGHT_UP;
    FOR_EACH(const Description *, entity, saved.entities)
        if (outcome == CAUGHT_UP)
            outcome = check_entity(waiting, entity->record, saved.running);
    /* A writer whose tables are quiet saves its position only now and then. */
    if (outcome == BEHIND && saved.running)
        store_add_command(saved.target, config->name, &(Command){ .kind = COMMAND_SAVE }, NULL);
    return outcome;
}

static void *cancel_at_deadline(void *data)
{
    const WaitState *waiting = data;
    cancel_sleep(waiting->cancel, waiting->deadline - g_get_monotonic_time());
    cancel_request(waiting->cancel);
    return NULL;
}

static bool wait_until_caught_up(WaitState *waiting)
{
    GThread *timer =
        waiting->deadline != NO_DEADLINE ? g_thread_new("timeout", cancel_at_deadline, waiting) : NULL;
    Outcome outcome;
    int64_t cost;
    do {
        int64_t began = g_get_monotonic_time();
        outcome = poll_once(waiting);
        cost = g_get_monotonic_time() - began; /* polling takes at most half of the time */
    } while (outcome == BEHIND && cancel_sleep(waiting->cancel, MAX(least_pause, cost)));
    cancel_request(waiting->cancel);
    if (timer)
        g_thread_join(timer);
    return outcome == CAUGHT_UP;
}

int run_wait(Invocation *call, Finding **why)
{
    const char *timeout = call->options.timeout;
    char *end;
    double seconds = timeout ? g_ascii_strtod(timeout, &end) : 0;
    if (timeout && (*end || !(seconds > 0 && seconds < 1e9)))
        return usage_error(_("--timeout takes a number of seconds above 0, not \"%s\"."), timeout);

    g_autoptr(Cancel) cancel = cancel_new();
    g_autoptr(GHashTable) level = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    WaitState waiting = { call->config, cancel, timeout ? deadline_after(seconds) : NO_DEADLINE,
                          deadline_after(LAUNCH_SECONDS), .level = level };
    cancel_watch(call->cancel, (CancelFunc)cancel_request, cancel);
    bool caught_up = wait_until_caught_up(&waiting);
    cancel_unwatch(call->cancel, cancel);
    g_autoptr(Finding) obstacle = waiting.obstacle;
    if (caught_up)
        print_line(stdout, _("Caught up with version %s."), waiting.goal.text);
    else if (finding_is(obstacle, FINDING_CANCELLED) && !cancel_requested(call->cancel))
        *why = finding_new(FINDING_NOT_CAUGHT_UP, _("The pipeline has not caught up in time."));
    else
        *why = g_steal_pointer(&obstacle);
    return caught_up ? EXIT_WELL : EXIT_ATTENTION;
}
