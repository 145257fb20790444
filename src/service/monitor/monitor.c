#include "service/monitor/monitor.h"

#include "common/lock.h"
#include "service/monitor/alert_runner.h"
#include "service/monitor/alerts.h"
#include "service/monitor/metrics.h"

#include <glib/gi18n.h>

enum { QUIET_SECONDS = 10 };
static const int64_t settling_time = 500 * G_TIME_SPAN_MILLISECOND; /* lets one cause reach its entities */

struct Monitor {
    Pipeline *pipeline;
    Mailbox *events;
    AlertRunner *runner;
    GPtrArray *open_alerts;
    bool metrics_failing;
    GThread *thread;

    GMutex lock;
    GCond changed;
    int64_t due; /* monotonic */
    bool muted, stopping;
};

static void write_metrics(Monitor *monitor, const char *path, const PipelineStatus *status)
{
    g_autofree char *text = metrics_text(status);
    g_autoptr(GError) error = NULL;
    bool written = g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error);
    if (!written && !monitor->metrics_failing)
        mailbox_announce(monitor->events, LEVEL_WARN, _("The metrics file cannot be written: %s"),
                         error->message);
    monitor->metrics_failing = !written;
}

static void report(Monitor *monitor, Config *config, const PipelineStatus *status)
{
    if (config->metrics_file)
        write_metrics(monitor, config->metrics_file, status);
    if (!config->alert_command || !config->alert_command[0])
        return;
    g_autoptr(json_t) alerts = alerts_review(monitor->open_alerts, status, config->alert_lag_seconds);
    for (size_t i = 0; i < json_array_size(alerts); i++)
        alert_runner_send(monitor->runner, config, json_array_get(alerts, i));
}

static void report_within(Monitor *monitor, int64_t microseconds)
{
    HOLDING(&monitor->lock);
    int64_t due = g_get_monotonic_time() + microseconds;
    if (due < monitor->due) {
        monitor->due = due;
        g_cond_signal(&monitor->changed);
    }
}

static bool await_turn(Monitor *monitor)
{
    HOLDING(&monitor->lock);
    while (!monitor->stopping && (monitor->muted || g_get_monotonic_time() < monitor->due)) {
        if (monitor->muted || monitor->due == G_MAXINT64)
            g_cond_wait(&monitor->changed, &monitor->lock);
        else
            g_cond_wait_until(&monitor->changed, &monitor->lock, monitor->due);
    }
    monitor->due = G_MAXINT64;
    return !monitor->stopping;
}

static void *observe(void *data)
{
    Monitor *monitor = data;
    while (await_turn(monitor)) {
        g_autoptr(Config) config = pipeline_config(monitor->pipeline);
        if (!config->metrics_file && !config->alert_command)
            continue;
        g_autoptr(PipelineStatus) status = pipeline_status(monitor->pipeline);
        report(monitor, config, status);
        int lag = config->alert_command ? config->alert_lag_seconds : 0;
        report_within(monitor, (lag > 0 ? MIN(lag, QUIET_SECONDS) : QUIET_SECONDS) * G_TIME_SPAN_SECOND);
    }
    return NULL;
}

Monitor *monitor_start(Pipeline *pipeline, Mailbox *events)
{
    Monitor *monitor = g_new0(Monitor, 1);
    monitor->pipeline = pipeline;
    monitor->events = events;
    monitor->runner = alert_runner_new(events);
    monitor->open_alerts = alert_causes_new();
    monitor->muted = true;
    g_mutex_init(&monitor->lock);
    g_cond_init(&monitor->changed);
    monitor->thread = g_thread_new("monitor", observe, monitor);
    return monitor;
}

void monitor_mute(Monitor *monitor, bool muted)
{
    HOLDING(&monitor->lock);
    if (monitor->muted != muted)
        g_cond_signal(&monitor->changed);
    monitor->muted = muted;
}

void monitor_nudge(Monitor *monitor)
{
    report_within(monitor, settling_time);
}

void monitor_stop(Monitor *monitor)
{
    g_mutex_lock(&monitor->lock);
    monitor->stopping = true;
    g_cond_signal(&monitor->changed);
    g_mutex_unlock(&monitor->lock);
    g_thread_join(monitor->thread);
}

void monitor_finish(Monitor *monitor, Config *config, const PipelineStatus *status)
{
    if (!monitor->muted)
        report(monitor, config, status);
    alert_runner_free(monitor->runner);
    g_ptr_array_unref(monitor->open_alerts);
    g_cond_clear(&monitor->changed);
    g_mutex_clear(&monitor->lock);
    g_free(monitor);
}
