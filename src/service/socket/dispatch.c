#include "service/socket/dispatch.h"

#include "checks/fixes.h"
#include "checks/pipeline.h"
#include "common/sql_activity.h"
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

typedef struct {
    Dispatcher *dispatcher;
    Request *request;
    GThread *thread;
    atomic_bool done;
} Worker;

/* The fix has run, whatever the recheck says; the status shows what is still wrong. */
static void after_recheck(json_t *message, void *request)
{
    if (json_object_get(message, "ok"))
        request_succeed(request, NULL);
    json_decref(message);
}

static void apply(Dispatcher *dispatcher, const Config *config, Request *request)
{
    const Command *command = request->command;
    const char *sql = command->fix;
    if (!sql || (command->fix_kind != FIX_ON_SOURCE && command->fix_kind != FIX_ON_TARGET)) {
        request_fail(request,
                     finding_new(FINDING_USAGE, _("Only SQL for the source or the target can be applied.")));
        return;
    }
    Finding *why = NULL;
    if (!apply_fix(config, command->fix_kind, sql, command->user, command->password, request->cancel, &why)) {
        /* Some of its statements may have run. */
        mailbox_announce(dispatcher->events, LEVEL_WARN, _("This fix failed (%s): %s"), why->id, sql);
        request_fail(request, why);
        return;
    }
    mailbox_announce(dispatcher->events, LEVEL_SQL, "%s", sql);
    Command recheck = { .kind = COMMAND_RECHECK };
    pipeline_submit(dispatcher->pipeline, request_new(&recheck, request->cancel, after_recheck, request));
}

static void reload(Dispatcher *dispatcher, const Config *before, Request *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = reload_config(before, &error);
    if (config) {
        pipeline_reload(dispatcher->pipeline, config, request);
        return;
    }
    mailbox_announce(dispatcher->events, LEVEL_WARN, _("The file was not reloaded: %s"), error->message);
    request_fail(request, finding_advice(finding_new(FINDING_RELOAD_REFUSED, "%s", error->message),
                                         _("The pipeline goes on with its earlier settings.")));
}

static void handle(Dispatcher *dispatcher, Request *request)
{
    g_autoptr(Config) config = pipeline_config(dispatcher->pipeline);
    switch (request->command->kind) {
    case COMMAND_COMPARE: /* being admitted is the answer */
        request_succeed(request, NULL);
        break;
    case COMMAND_ACTIVITY:
        request_succeed(request, activity_report());
        break;
    case COMMAND_STOP:
        request_succeed(request, NULL);
        pipeline_stop(dispatcher->pipeline);
        break;
    case COMMAND_APPLY:
        apply(dispatcher, config, request);
        break;
    case COMMAND_RELOAD:
        reload(dispatcher, config, request);
        break;
    default:
        if (command_has(request->command->kind, COMMAND_QUERY))
            query_answer(config, request);
        else
            pipeline_submit(dispatcher->pipeline, request);
    }
}

static void *work(void *data)
{
    Worker *worker = data;
    handle(worker->dispatcher, worker->request);
    worker->done = true;
    return NULL;
}

static void worker_free(void *data)
{
    Worker *worker = data;
    g_thread_join(worker->thread);
    g_free(worker);
}

Finding *too_many_requests(void)
{
    return finding_new(FINDING_TOO_MANY_REQUESTS,
                       _("Too many commands are under way. Try again when one has ended."));
}

static void start_worker(Dispatcher *dispatcher, Request *request)
{
    GPtrArray *workers = dispatcher->workers;
    for (guint i = workers->len; i-- > 0;)
        if (((Worker *)workers->pdata[i])->done)
            g_ptr_array_remove_index_fast(workers, i);
    if (workers->len >= MAX_WORKERS) {
        request_fail(request, too_many_requests());
        return;
    }
    Worker *worker = g_new0(Worker, 1);
    worker->dispatcher = dispatcher;
    worker->request = request;
    worker->thread = g_thread_new("request", work, worker);
    g_ptr_array_add(workers, worker);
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

static bool admit(Dispatcher *dispatcher, CommandKind kind, const json_t *caller, Finding **why)
{
    if (caller && command_has(kind, COMMAND_READS_FILE) && !caller_has_file(caller, running(dispatcher)))
        return fail(why, finding_reload_of_other_file(caller, running(dispatcher)));
    g_autoptr(Finding) difference = dispatcher_difference(dispatcher, caller);
    return !difference ||
           (command_has(kind, COMMAND_AFTER_EDIT) && finding_is(difference, FINDING_FILE_EDITED)) ||
           fail(why, g_steal_pointer(&difference));
}

void dispatch(Dispatcher *dispatcher, Request *request, const json_t *caller)
{
    Finding *refusal = NULL;
    if (!admit(dispatcher, request->command->kind, caller, &refusal))
        request_fail(request, refusal);
    else if (command_has(request->command->kind, COMMAND_BLOCKS))
        start_worker(dispatcher, request);
    else
        handle(dispatcher, request);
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
