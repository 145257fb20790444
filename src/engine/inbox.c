#include "engine/inbox.h"

#include "common/lock.h"

#define STOP_GRACE SECONDS(2) /* for saving the positions, before the target's link is cut too */

struct Inbox {
    GMutex lock;
    GCond news;
    GQueue requests;
    Config *config;
    bool woken, interrupted, reloading, stopping, suspended;
    int64_t busy_since; /* 0 while it rests */
    Finding *closed;
    Cancel *source_cancel, *target_cancel;
    GThread *deadline;
};

Inbox *inbox_new(Config *config)
{
    Inbox *inbox = g_new0(Inbox, 1);
    g_mutex_init(&inbox->lock);
    g_cond_init(&inbox->news);
    inbox->config = config_ref(config);
    inbox->source_cancel = cancel_new();
    inbox->target_cancel = cancel_new();
    return inbox;
}

void inbox_free(Inbox *inbox)
{
    cancel_request(inbox->target_cancel);
    if (inbox->deadline)
        g_thread_join(inbox->deadline);
    cancel_unref(inbox->source_cancel);
    cancel_unref(inbox->target_cancel);
    finding_free(inbox->closed);
    config_unref(inbox->config);
    g_cond_clear(&inbox->news);
    g_mutex_clear(&inbox->lock);
    g_free(inbox);
}

static void interrupt(Inbox *inbox, bool cut_source)
{
    inbox->interrupted = true;
    if (cut_source)
        cancel_request(inbox->source_cancel);
    g_cond_signal(&inbox->news);
}

void inbox_post(Inbox *inbox, Request *request, Config *reloaded)
{
    g_mutex_lock(&inbox->lock);
    Finding *refusal = finding_copy(inbox->closed);
    if (!refusal)
        g_queue_push_tail(&inbox->requests, request);
    if (!refusal && reloaded) {
        interrupt(inbox, !endpoint_equal(&inbox->config->source, &reloaded->source));
        config_unref(inbox->config);
        inbox->config = config_ref(reloaded);
        inbox->reloading = true;
    }
    g_mutex_unlock(&inbox->lock);
    if (refusal)
        request_fail(request, refusal);
    inbox_wake(inbox);
}

void inbox_wake(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    inbox->woken = true;
    g_cond_signal(&inbox->news);
}

void inbox_suspend(Inbox *inbox, bool suspended)
{
    HOLDING(&inbox->lock);
    if (inbox->suspended != suspended)
        interrupt(inbox, true);
    inbox->suspended = suspended;
}

static void *cut_target_later(void *cancel)
{
    cancel_sleep(cancel, STOP_GRACE);
    cancel_request(cancel);
    return NULL;
}

void inbox_stop(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    if (!inbox->stopping)
        inbox->deadline = g_thread_new("deadline", cut_target_later, inbox->target_cancel);
    inbox->stopping = true;
    interrupt(inbox, true);
}

Config *inbox_config(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    return config_ref(inbox->config);
}

int64_t inbox_busy_time(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    return inbox->busy_since && !inbox->closed ? g_get_monotonic_time() - inbox->busy_since : 0;
}

Orders inbox_take_orders(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    inbox->interrupted = inbox->reloading = false;
    inbox->busy_since = g_get_monotonic_time();
    if (cancel_requested(inbox->source_cancel)) {
        cancel_unref(inbox->source_cancel);
        inbox->source_cancel = cancel_new();
    }
    return (Orders){ config_ref(inbox->config), inbox->stopping, inbox->suspended };
}

bool inbox_interrupted(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    return inbox->interrupted;
}

Request *inbox_take(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    return inbox->reloading && !inbox->closed ? NULL : g_queue_pop_head(&inbox->requests);
}

void inbox_rest(Inbox *inbox, int64_t until)
{
    HOLDING(&inbox->lock);
    inbox->busy_since = 0;
    while (!inbox->woken && !inbox->interrupted && g_cond_wait_until(&inbox->news, &inbox->lock, until))
        continue;
    inbox->woken = false;
    inbox->busy_since = g_get_monotonic_time();
}

void inbox_note_progress(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    inbox->busy_since = g_get_monotonic_time();
}

void inbox_close(Inbox *inbox, const Finding *reason)
{
    HOLDING(&inbox->lock);
    inbox->closed = finding_copy(reason);
}

Cancel *inbox_source_cancel(Inbox *inbox)
{
    HOLDING(&inbox->lock);
    return inbox->source_cancel;
}

Cancel *inbox_target_cancel(Inbox *inbox)
{
    return inbox->target_cancel;
}
