#include "ui/app/pipeline_link.h"

#include "common/text.h"
#include "service/service.h"
#include "ui/app/offline.h"
#include "ui/widgets/job.h"

#include <glib-unix.h>
#include <glib/gi18n.h>
#include <sys/stat.h>

enum { USUAL_INTERVAL_MS = 1000, SAVED_STATUS_SECONDS = 10, GRACE_SECONDS = 5, MESSAGES_A_TURN = 500 };

typedef struct {
    JobClass class;
    Answer answer;
    int64_t id;
    Job *job;
    Config *config; /* with the command, for the thread of one that is answered here */
    json_t *command;
    json_t *reply;
} Call;

static struct {
    SessionListener listener;
    Config *config;
    Service *service;
    Client *client;
    guint client_watch, ticker;
    GList *calls; /* sent, and not answered */
    json_t *status;
    int64_t status_time, saved_due; /* monotonic; saved_due is 0 unless the saved status is shown */
    int64_t stop_id;                /* of the last stop command */
    struct stat file;               /* as the client last read it */
    int interval;
    bool stopping;
} session = { .interval = USUAL_INTERVAL_MS };

json_t *session_command(const char *name, json_t *entities)
{
    return json_pack("{ss sO*}", "command", name, "entities", entities);
}

void session_listen(SessionListener listener)
{
    session.listener = listener;
}

void session_set_config(Config *config)
{
    G_GNUC_UNUSED g_autoptr(Config) old = session.config;
    session.config = config_ref(config);
}

Config *session_config(void)
{
    return session.config;
}

json_t *session_status(void)
{
    return session.status;
}

static void set_status(json_t *status)
{
    G_GNUC_UNUSED g_autoptr(json_t) old = session.status;
    session.status = json_incref(status);
    session.status_time = g_get_monotonic_time();
    if (session.listener.on_status)
        session.listener.on_status(session.listener.data);
}

/* The screen stands for the file as it is now, which someone may edit and reload from elsewhere.
 * Returns whether that has changed. A file with a mistake leaves the last good one in force. */
static bool follow_file(void)
{
    struct stat now;
    const struct stat *then = &session.file;
    if (!session.config->path || stat(session.config->path, &now) != 0 ||
        (now.st_ino == then->st_ino && now.st_size == then->st_size &&
         now.st_ctim.tv_sec == then->st_ctim.tv_sec && now.st_ctim.tv_nsec == then->st_ctim.tv_nsec))
        return false;
    session.file = now;
    g_autoptr(Config) config = config_load(session.config->path, NULL);
    if (config)
        client_use_file(session.client, config);
    return config;
}

static void show_progress(Job *job, const json_t *progress)
{
    int64_t done = member_int(progress, "done", 0);
    g_autofree char *rows = text_count(done);
    const char *entity = member_text(progress, "entity");
    g_autofree char *label = entity ? g_strdup_printf(_("Comparing %s: %s rows"), entity, rows) : NULL;
    job_progress(job, label, done, member_int(progress, "total", 0));
}

static void deliver(void *owner, void *task)
{
    const Call *call = task;
    g_autoptr(Finding) why = finding_from_json(json_object_get(call->reply, "finding"));
    if (!why && !member_flag(call->reply, "ok"))
        why = finding_new(FINDING_PIPELINE_ENDED, _("The pipeline stopped before it answered."));
    call->answer(owner, why ? NULL : json_object_get(call->reply, "result"), why);
}

static void call_free(void *task)
{
    Call *call = task;
    g_clear_pointer(&call->config, config_unref);
    json_decref(call->command);
    json_decref(call->reply);
    g_free(call);
}

static void on_cancel(void *task)
{
    const Call *call = task;
    if (session.client)
        client_send(session.client,
                    json_pack("{ss sI}", "command", "cancel", "request", (json_int_t)call->id));
}

static void end_call(Call *call, json_t *reply)
{
    session.calls = g_list_remove(session.calls, call);
    cancel_unwatch(job_cancellation(call->job), call);
    call->reply = json_incref(reply);
    job_end(call->job);
}

static void take_reply(json_t *reply)
{
    if (member_int(reply, "id", -1) == session.stop_id && json_object_get(reply, "finding")) {
        g_autoptr(Finding) why = finding_from_json(json_object_get(reply, "finding"));
        session.stopping = false;
        session.listener.on_stop_refused(why, session.listener.data);
    }
    for (GList *link = session.calls; link; link = link->next) {
        Call *call = link->data;
        if (call->id != member_int(reply, "id", 0))
            continue;
        if (json_object_get(reply, "ok"))
            end_call(call, reply);
        else
            show_progress(call->job, json_object_get(reply, "progress"));
        return;
    }
}

static void on_offline_reply(json_t *message, void *task)
{
    Call *call = task;
    if (json_object_get(message, "ok"))
        call->reply = json_incref(message);
    else
        show_progress(call->job, json_object_get(message, "progress"));
    json_decref(message);
}

static void answer_here(Job *job, void *task)
{
    Call *call = task;
    call->job = job;
    offline_answer(call->config, request_new(call->command, job_cancellation(job), on_offline_reply, call));
}

void session_call(Caller caller, json_t *command)
{
    Call *call = g_new0(Call, 1);
    call->answer = caller.answer;
    call->class = (JobClass){ .done = deliver, .free = call_free, .interrupted = caller.interrupted };
    if (!session.client) {
        call->config = config_ref(session.config);
        call->command = command;
        call->class.work = answer_here;
        job_start(&call->class, caller.owner, caller.label, call);
        return;
    }
    follow_file();
    call->id = client_send(session.client, command);
    call->job = job_start(&call->class, caller.owner, caller.label, call);
    session.calls = g_list_prepend(session.calls, call);
    cancel_watch(job_cancellation(call->job), on_cancel, call);
}

static void drop_client(void)
{
    g_clear_handle_id(&session.client_watch, g_source_remove);
    g_clear_pointer(&session.client, client_free);
    while (session.calls)
        end_call(session.calls->data, NULL);
}

/* A pipeline that was killed sent no last status. */
static void mark_stopped(void)
{
    g_autoptr(json_t) status = session.status ? json_copy(session.status) : json_object();
    json_object_set_new(status, "phase", json_string("stopped"));
    json_object_set_new(status, "running", json_false());
    set_status(status);
}

static void announce_end(void)
{
    if (session.client || session.service)
        return;
    mark_stopped();
    if (session.listener.on_end)
        session.listener.on_end(session.listener.data);
}

static gboolean on_messages(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            void *unused G_GNUC_UNUSED)
{
    for (int taken = 0; session.client && taken < MESSAGES_A_TURN; taken++) {
        g_autoptr(json_t) message = client_take(session.client);
        if (!message)
            break;
        if (json_object_get(message, "status")) {
            if (follow_file())
                session_set_interval(session.interval); /* asks for one that is about the new file */
            else
                set_status(json_object_get(message, "status"));
        } else if (json_object_get(message, "event")) {
            session.listener.on_event(json_object_get(message, "event"), session.listener.data);
        } else if (member_flag(message, "closed")) {
            drop_client();
            announce_end();
        } else {
            take_reply(message);
        }
    }
    return G_SOURCE_CONTINUE;
}

static void on_saved_status(void *owner G_GNUC_UNUSED, json_t *status, const Finding *why)
{
    session.saved_due = g_get_monotonic_time() + SAVED_STATUS_SECONDS * G_TIME_SPAN_SECOND;
    g_autoptr(json_t) failure =
        why ? json_pack("{ss s[o]}", "health", "error", "findings", finding_to_json(why)) : NULL;
    set_status(why ? failure : status);
}

static gboolean on_tick(void *unused G_GNUC_UNUSED)
{
    if (session_running() || session_attach())
        return G_SOURCE_CONTINUE;
    if (session.saved_due && session.saved_due <= g_get_monotonic_time())
        session_show_saved();
    return G_SOURCE_CONTINUE;
}

void session_show_saved(void)
{
    session.saved_due = G_MAXINT64;
    session_call((Caller){ .owner = &session, .answer = on_saved_status }, session_command("status", NULL));
}

static void watch(Client *client)
{
    jobs_cancel(&session);
    session.saved_due = session.saved_due ? 1 : 0;
    session.client = client;
    session.client_watch = g_unix_fd_add(client_fd(client), G_IO_IN, on_messages, NULL);
    session.stopping = false;
    session.stop_id = 0;
    session.file = (struct stat){ 0 };
    follow_file();
    session_set_interval(session.interval);
}

bool session_attach(void)
{
    if (!session.ticker)
        session.ticker = g_timeout_add_seconds(1, on_tick, NULL);
    Client *client = session.client ? NULL : client_connect(session.config);
    if (client)
        watch(client);
    return session.client;
}

static gboolean on_service_ended(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                                 void *unused G_GNUC_UNUSED)
{
    json_decref(service_finish(g_steal_pointer(&session.service)));
    announce_end();
    return G_SOURCE_REMOVE;
}

void session_host(void)
{
    Client *client = NULL;
    session.service = service_start(session.config, MODE_FOLLOW, &client);
    g_unix_fd_add(service_fd(session.service), G_IO_IN, on_service_ended, NULL);
    watch(client);
}

bool session_running(void)
{
    return session.client || session.service;
}

bool session_hosted(void)
{
    return session.service;
}

void session_stop(void)
{
    session.stopping = true;
    if (session.client)
        session.stop_id = client_send(session.client, session_command("stop", NULL));
}

void session_stop_hosted(void)
{
    if (!session.service)
        return;
    session.stopping = true;
    service_stop(session.service);
}

bool session_stopping(void)
{
    return session.stopping;
}

int session_interval(void)
{
    return session.interval;
}

void session_set_interval(int milliseconds)
{
    session.interval = milliseconds;
    session.status_time = g_get_monotonic_time();
    if (session.client)
        client_send(session.client, json_pack("{ss si}", "command", "watch", "interval_ms", milliseconds));
}

int64_t session_silence(void)
{
    int64_t seconds = (g_get_monotonic_time() - session.status_time) / G_TIME_SPAN_SECOND;
    return session.client && seconds > session.interval / 1000 + GRACE_SECONDS ? seconds : 0;
}

void session_stop_watching(void)
{
    session.listener = (SessionListener){ 0 };
    g_clear_handle_id(&session.ticker, g_source_remove);
    jobs_cancel(&session);
    drop_client();
}

void session_close(void)
{
    json_decref(g_steal_pointer(&session.status));
    g_clear_pointer(&session.config, config_unref);
}
