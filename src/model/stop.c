#include "model/stop.h"

#include "model/lock.h"

#include <glib/gi18n.h>

struct Stop {
    GMutex lock;
    GCond changed;
    bool raised;
    GHashTable *watchers; /* data -> StopFunc */
};

Stop *stop_new(void)
{
    Stop *stop = g_atomic_rc_box_new0(Stop);
    g_mutex_init(&stop->lock);
    g_cond_init(&stop->changed);
    stop->watchers = g_hash_table_new(NULL, NULL);
    return stop;
}

Stop *stop_ref(Stop *stop)
{
    return stop ? g_atomic_rc_box_acquire(stop) : NULL;
}

static void stop_clear(void *data)
{
    Stop *stop = data;
    g_hash_table_unref(stop->watchers);
    g_cond_clear(&stop->changed);
    g_mutex_clear(&stop->lock);
}

void stop_unref(Stop *stop)
{
    if (stop)
        g_atomic_rc_box_release_full(stop, stop_clear);
}

static void call_watcher(void *data, void *func, void *unused G_GNUC_UNUSED)
{
    ((StopFunc)func)(data);
}

void stop_raise(Stop *stop)
{
    HOLDING(&stop->lock);
    if (stop->raised)
        return;
    stop->raised = true;
    g_hash_table_foreach(stop->watchers, call_watcher, NULL);
    g_cond_broadcast(&stop->changed);
}

bool stop_raised(Stop *stop)
{
    if (!stop)
        return false;
    HOLDING(&stop->lock);
    return stop->raised;
}

bool stop_check(Stop *stop, Finding **why)
{
    return !stop_raised(stop) ||
           fail(why,
                finding_remedy(finding_new("cancelled", _("The work was cancelled.")), REMEDY_RECONNECT));
}

bool stop_sleep(Stop *stop, int64_t microseconds)
{
    if (!stop) {
        g_usleep(MAX(microseconds, 0));
        return true;
    }
    int64_t until = g_get_monotonic_time() + microseconds;
    HOLDING(&stop->lock);
    while (!stop->raised && g_cond_wait_until(&stop->changed, &stop->lock, until))
        continue;
    return !stop->raised;
}

void stop_watch(Stop *stop, StopFunc func, void *data)
{
    if (!stop)
        return;
    HOLDING(&stop->lock);
    g_hash_table_insert(stop->watchers, data, (void *)func);
    if (stop->raised)
        func(data);
}

void stop_unwatch(Stop *stop, void *data)
{
    if (!stop)
        return;
    HOLDING(&stop->lock);
    g_hash_table_remove(stop->watchers, data);
}
