#include "service/monitor/alert_runner.h"

#include "common/lock.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMAND_SECONDS = 30, CLOSING_SECONDS = 5, MAX_UNSENT = 1000 };

typedef struct {
    Config *config;
    json_t *alert;
} Notice;

struct AlertRunner {
    Mailbox *events;
    GThread *thread;
    GMutex lock;
    GCond changed;
    GQueue unsent;
    int64_t closes_at; /* monotonic; 0 while open */
};

static GStrv environment_without_passwords(const Config *config)
{
    const char *secrets[] = { config->source.password_env, config->target.password_env,
                              "CTSYNC_ADMIN_PASSWORD", "CTSYNC_TARGET_ADMIN_PASSWORD" };
    GStrv environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
        if (secrets[i])
            environment = g_environ_unsetenv(environment, secrets[i]);
    return environment;
}

/* A group of its own lets a timeout end the command's children too. */
static void prepare_child(void *unused G_GNUC_UNUSED)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGHUP, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    setsid();
}

/* The alert goes in a file, since a pipe would block on a command that does not read. */
static bool spawn(const Notice *notice, GPid *pid, GError **error)
{
    int input = memfd_create("alert", MFD_CLOEXEC);
    bool ready = input >= 0 && json_dumpfd(notice->alert, input, JSON_COMPACT) == 0 &&
                 write(input, "\n", 1) == 1 && lseek(input, 0, SEEK_SET) == 0;
    if (!ready)
        g_set_error_literal(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, g_strerror(errno));
    g_auto(GStrv) environment = environment_without_passwords(notice->config);
    bool started = ready && g_spawn_async_with_fds(NULL, notice->config->alert_command, environment,
                                                   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                                       G_SPAWN_STDOUT_TO_DEV_NULL,
                                                   prepare_child, NULL, pid, input, -1, -1, error);
    if (input >= 0)
        close(input);
    return started;
}

static bool out_of_time(AlertRunner *runner)
{
    HOLDING(&runner->lock);
    return runner->closes_at && g_get_monotonic_time() > runner->closes_at;
}

static bool deliver(AlertRunner *runner, const Notice *notice, GError **error)
{
    GPid pid;
    if (!spawn(notice, &pid, error))
        return false;
    int64_t deadline = g_get_monotonic_time() + COMMAND_SECONDS * G_TIME_SPAN_SECOND;
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (g_get_monotonic_time() > deadline || out_of_time(runner)) {
            kill(-pid, SIGKILL);
            waitpid(pid, NULL, 0);
            g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, _("It took too long and was ended."));
            return false;
        }
        g_usleep(20 * G_TIME_SPAN_MILLISECOND);
    }
    return g_spawn_check_wait_status(status, error);
}

static Notice *next_notice(AlertRunner *runner)
{
    HOLDING(&runner->lock);
    while (g_queue_is_empty(&runner->unsent) && !runner->closes_at)
        g_cond_wait(&runner->changed, &runner->lock);
    return g_queue_pop_head(&runner->unsent);
}

static void *notify(void *data)
{
    AlertRunner *runner = data;
    for (Notice *notice; (notice = next_notice(runner)); g_free(notice)) {
        g_autoptr(GError) error = NULL;
        if (out_of_time(runner))
            mailbox_announce(runner->events, LEVEL_WARN, _("An alert was not sent, since ctsync is ending."));
        else if (!deliver(runner, notice, &error))
            mailbox_announce(runner->events, LEVEL_WARN, _("The alert command %s failed: %s"),
                             notice->config->alert_command[0], error->message);
        config_unref(notice->config);
        json_decref(notice->alert);
    }
    return NULL;
}

AlertRunner *alert_runner_new(Mailbox *events)
{
    AlertRunner *runner = g_new0(AlertRunner, 1);
    runner->events = events;
    g_mutex_init(&runner->lock);
    g_cond_init(&runner->changed);
    return runner;
}

void alert_runner_send(AlertRunner *runner, Config *config, const json_t *alert)
{
    HOLDING(&runner->lock);
    if (runner->unsent.length >= MAX_UNSENT) {
        mailbox_announce(runner->events, LEVEL_WARN, _("An alert was not sent, since too many are waiting."));
        return;
    }
    Notice *notice = g_new(Notice, 1);
    *notice = (Notice){ config_ref(config), json_deep_copy(alert) };
    g_queue_push_tail(&runner->unsent, notice);
    g_cond_signal(&runner->changed);
    if (!runner->thread)
        runner->thread = g_thread_new("alerts", notify, runner);
}

void alert_runner_free(AlertRunner *runner)
{
    g_mutex_lock(&runner->lock);
    runner->closes_at = g_get_monotonic_time() + CLOSING_SECONDS * G_TIME_SPAN_SECOND;
    g_cond_signal(&runner->changed);
    g_mutex_unlock(&runner->lock);
    if (runner->thread)
        g_thread_join(runner->thread);
    g_cond_clear(&runner->changed);
    g_mutex_clear(&runner->lock);
    g_free(runner);
}
