#include "common/cancel.h"

#include "common/lock.h"

#include <glib/gi18n.h>

struct Cancel {
    GMutex lock;
    GCond changed;
    bool requested;
    GHashTable *watchers; /* data -> CancelFunc */
};

Cancel *cancel_new(void)
{
    Cancel *cancel = g_atomic_rc_box_new0(Cancel);
    g_mutex_init(&cancel->lock);
    g_cond_init(&cancel->changed);
    cancel->watchers = g_hash_table_new(NULL, NULL);
    return cancel;
}

Cancel *cancel_ref(Cancel *cancel)
{
    return cancel ? g_atomic_rc_box_acquire(cancel) : NULL;
}

static void cancel_clear(void *data)
{
    Cancel *cancel = data;
    g_hash_table_unref(cancel->watchers);
    g_cond_clear(&cancel->changed);
    g_mutex_clear(&cancel->lock);
}

void cancel_unref(Cancel *cancel)
{
    if (cancel)
        g_atomic_rc_box_release_full(cancel, cancel_clear);
}

static void call_watcher(void *data, void *func, void *unused G_GNUC_UNUSED)
{
    ((CancelFunc)func)(data);
}

void cancel_request(Cancel *cancel)
{
    HOLDING(&cancel->lock);
    if (cancel->requested)
        return;
    cancel->requested = true;
    g_hash_table_foreach(cancel->watchers, call_watcher, NULL);
    g_cond_broadcast(&cancel->changed);
}

bool cancel_requested(Cancel *cancel)
{
    if (!cancel)
        return false;
    HOLDING(&cancel->lock);
    return cancel->requested;
}

bool cancel_check(Cancel *cancel, Finding **why)
{
    return !cancel_requested(cancel) ||
           fail(why, finding_new(FINDING_CANCELLED, _("The work was cancelled.")));
}

bool cancel_sleep(Cancel *cancel, int64_t microseconds)
{
    if (!cancel) {
        g_usleep(MAX(microseconds, 0));
        return true;
    }
    int64_t until = g_get_monotonic_time() + microseconds;
    HOLDING(&cancel->lock);
    while (!cancel->requested && g_cond_wait_until(&cancel->changed, &cancel->lock, until))
        continue;
    return !cancel->requested;
}

void cancel_watch(Cancel *cancel, CancelFunc func, void *data)
{
    if (!cancel)
        return;
    HOLDING(&cancel->lock);
    g_hash_table_insert(cancel->watchers, data, (void *)func);
    if (cancel->requested)
        func(data);
}

void cancel_unwatch(Cancel *cancel, void *data)
{
    if (!cancel)
        return;
    HOLDING(&cancel->lock);
    g_hash_table_remove(cancel->watchers, data);
}
