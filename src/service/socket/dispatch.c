#include "service/socket/dispatch.h"

#include "checks/pipeline.h"
#include "common/sql_activity.h"
#include "common/text.h"
#include "config/digest.h"
#include "query/query.h"
#include "service/caller.h"
#include "service/reload.h"

#include <glib/gi18n.h>
#include <stdatomic.h>

/* Each opens connections of its own to the servers. */
enum { MAX_WORKERS = 16 };

struct Dispatcher {
    Pipeline *pipeline;
    Mailbox *events;
    GPtrArray *workers;
    Config *described; /* the configuration that `running` was made from */
    json_t *running;
};

typedef void (*Handler)(Dispatcher *dispatcher, const Config *config, Request *request);

typedef struct {
    Dispatcher *dispatcher;
    Handler handler;
    Request *request;
    GThread *thread;
    atomic_bool done;
} Worker;

static void submit(Dispatcher *dispatcher, const Config *config G_GNUC_UNUSED, Request *request)
{
    pipeline_submit(dispatcher->pipeline, request);
}

/* Being admitted is the answer. */
static void compare(Dispatcher *dispatcher G_GNUC_UNUSED, const Config *config G_GNUC_UNUSED,
                    Request *request)
{
    request_succeed(request, NULL);
}

static void stop(Dispatcher *dispatcher, const Config *config G_GNUC_UNUSED, Request *request)
{
    request_succeed(request, NULL);
    pipeline_stop(dispatcher->pipeline);
}

static void activity(Dispatcher *dispatcher G_GNUC_UNUSED, const Config *config G_GNUC_UNUSED,
                     Request *request)
{
    request_succeed(request, activity_report());
}

static void verify(Dispatcher *dispatcher G_GNUC_UNUSED, const Config *config, Request *request)
{
    query_verify(config, request);
}

static void row(Dispatcher *dispatcher G_GNUC_UNUSED, const Config *config, Request *request)
{
    query_row(config, request);
}

static void changes(Dispatcher *dispatcher G_GNUC_UNUSED, const Config *config, Request *request)
{
    query_changes(config, request);
}

static void check(Dispatcher *dispatcher G_GNUC_UNUSED, const Config *config, Request *request)
{
    query_check(config, request);
}

static void health(Dispatcher *dispatcher G_GNUC_UNUSED, const Config *config, Request *request)
{
    query_health(config, request);
}

/* The fix has run, whatever the recheck says; the status shows what is still wrong. */
static void after_recheck(json_t *message, void *request)
{
    if (json_object_get(message, "ok"))
        request_succeed(request, NULL);
    json_decref(message);
}

static void apply(Dispatcher *dispatcher, const Config *config, Request *request)
{
    static const char *const sides[] = { "source", "target", NULL };
    const json_t *command = request->command;
    int side = text_choice(sides, member_text(command, "fix_kind"), -1);
    const char *sql = member_text(command, "fix");
    if (side < 0 || !sql) {
        request_fail(request,
                     finding_new(FINDING_USAGE, _("Only SQL for the source or the target can be applied.")));
        return;
    }
    Finding *why = NULL;
    if (!apply_fix(config, side == 0 ? FIX_ON_SOURCE : FIX_ON_TARGET, sql, member_text(command, "user"),
                   member_text(command, "password"), request->cancel, &why)) {
        /* Some of its statements may have run. */
        mailbox_announce(dispatcher->events, "warn", _("This fix failed (%s): %s"), why->id, sql);
        request_fail(request, why);
        return;
    }
    mailbox_announce(dispatcher->events, "sql", "%s", sql);
    g_autoptr(json_t) recheck = json_pack("{ss}", "command", "recheck");
    pipeline_submit(dispatcher->pipeline, request_new(recheck, request->cancel, after_recheck, request));
}

static void reload(Dispatcher *dispatcher, const Config *before, Request *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = reload_config(before, &error);
    if (config) {
        pipeline_reload(dispatcher->pipeline, config, request);
        return;
    }
    mailbox_announce(dispatcher->events, "warn", _("The file was not reloaded: %s"), error->message);
    request_fail(request, finding_advice(finding_new(FINDING_RELOAD_REFUSED, "%s", error->message),
                                         _("The pipeline goes on with its earlier settings.")));
}

typedef struct {
    const char *name;
    Handler handler;
    enum {
        WAITS = 1,
        ACTS = 2,
        AFTER_EDIT = 4, /* it is served though the caller's file has been edited */
        READS_FILE = 8, /* it is refused even to an equal copy of the file */
    } traits;
} Route;

static const Route routes[] = {
    { "compare", compare, 0 },
    { "activity", activity, AFTER_EDIT },
    { "stop", stop, ACTS | AFTER_EDIT },
    { "start", submit, ACTS },
    { "pause", submit, ACTS | AFTER_EDIT },
    { "speed", submit, ACTS },
    { "recheck", submit, ACTS },
    { "wait", submit, ACTS },
    { "suspend", submit, ACTS | AFTER_EDIT },
    { "resume", submit, ACTS },
    { "repair", submit, ACTS },
    { "resync", submit, ACTS },
    { "reload", reload, WAITS | ACTS | AFTER_EDIT | READS_FILE },
    { "apply", apply, WAITS | ACTS },
    { "verify", verify, WAITS },
    { "row", row, WAITS },
    { "changes", changes, WAITS },
    { "check", check, WAITS },
    { "health", health, WAITS | AFTER_EDIT },
};

static const Route *find_route(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_strcmp0(routes[i].name, name) == 0)
            return &routes[i];
    return NULL;
}

bool command_changes_status(const char *name)
{
    const Route *route = find_route(name);
    return route && (route->traits & ACTS);
}

static void handle(Dispatcher *dispatcher, Handler handler, Request *request)
{
    g_autoptr(Config) config = pipeline_config(dispatcher->pipeline);
    handler(dispatcher, config, request);
}

static void *work(void *data)
{
    Worker *worker = data;
    handle(worker->dispatcher, worker->handler, worker->request);
    worker->done = true;
    return NULL;
}

static void worker_free(void *data)
{
    Worker *worker = data;
    g_thread_join(worker->thread);
    g_free(worker);
}

static void start_worker(Dispatcher *dispatcher, Handler handler, Request *request)
{
    GPtrArray *workers = dispatcher->workers;
    for (guint i = workers->len; i-- > 0;)
        if (((Worker *)workers->pdata[i])->done)
            g_ptr_array_remove_index_fast(workers, i);
    if (workers->len >= MAX_WORKERS) {
        request_fail(request,
                     finding_new(FINDING_TOO_MANY_REQUESTS,
                                 _("Too many commands are under way. Try again when one has ended.")));
        return;
    }
    Worker *worker = g_new0(Worker, 1);
    worker->dispatcher = dispatcher;
    worker->handler = handler;
    worker->request = request;
    worker->thread = g_thread_new("request", work, worker);
    g_ptr_array_add(workers, worker);
}

/* Anything else would read as an empty list, which chooses every entity. */
static bool is_list_of_names(const json_t *entities)
{
    for (size_t i = 0; i < json_array_size(entities); i++)
        if (!json_is_string(json_array_get(entities, i)))
            return false;
    return !entities || json_is_array(entities);
}

static const json_t *running(Dispatcher *dispatcher)
{
    g_autoptr(Config) config = pipeline_config(dispatcher->pipeline);
    if (config != dispatcher->described) {
        config_unref(dispatcher->described);
        dispatcher->described = config_ref(config);
        json_decref(dispatcher->running);
        dispatcher->running = config_digest(config);
    }
    return dispatcher->running;
}

Finding *dispatcher_difference(Dispatcher *dispatcher, const json_t *caller)
{
    return caller ? caller_difference(caller, running(dispatcher)) : NULL;
}

static bool admit(Dispatcher *dispatcher, const Route *route, const json_t *caller, Finding **why)
{
    if (caller && (route->traits & READS_FILE) && !caller_has_file(caller, running(dispatcher)))
        return fail(why, finding_reload_of_other_file(caller, running(dispatcher)));
    g_autoptr(Finding) difference = dispatcher_difference(dispatcher, caller);
    return !difference || ((route->traits & AFTER_EDIT) && finding_is(difference, FINDING_FILE_EDITED)) ||
           fail(why, g_steal_pointer(&difference));
}

void dispatch(Dispatcher *dispatcher, Request *request, const json_t *caller)
{
    Finding *refusal = NULL;
    const char *name = member_text(request->command, "command");
    const Route *route = find_route(name);
    if (!route)
        request_fail(request,
                     finding_new(FINDING_USAGE, _("The running pipeline has no command \"%s\"."), name));
    else if (!is_list_of_names(json_object_get(request->command, "entities")))
        request_fail(request, finding_new(FINDING_USAGE, _("\"entities\" must be a list of names.")));
    else if (!admit(dispatcher, route, caller, &refusal))
        request_fail(request, refusal);
    else if (route->traits & WAITS)
        start_worker(dispatcher, route->handler, request);
    else
        handle(dispatcher, route->handler, request);
}

Dispatcher *dispatcher_new(Pipeline *pipeline, Mailbox *events)
{
    Dispatcher *dispatcher = g_new(Dispatcher, 1);
    *dispatcher = (Dispatcher){ pipeline, events, .workers = g_ptr_array_new_with_free_func(worker_free) };
    return dispatcher;
}

void dispatcher_free(Dispatcher *dispatcher)
{
    g_ptr_array_unref(dispatcher->workers);
    config_unref(dispatcher->described);
    json_decref(dispatcher->running);
    g_free(dispatcher);
}
