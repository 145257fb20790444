#include "common/semaphore.h"

#include "common/lock.h"

struct Semaphore {
    GMutex lock;
    GCond changed;
    int places;
    GQueue line;
};

Semaphore *semaphore_new(int places)
{
    Semaphore *semaphore = g_new0(Semaphore, 1);
    g_mutex_init(&semaphore->lock);
    g_cond_init(&semaphore->changed);
    semaphore->places = places;
    return semaphore;
}

void semaphore_free(Semaphore *semaphore)
{
    g_cond_clear(&semaphore->changed);
    g_mutex_clear(&semaphore->lock);
    g_free(semaphore);
}

static void interrupt(void *waiter)
{
    Semaphore *semaphore = *(Semaphore **)waiter;
    HOLDING(&semaphore->lock);
    *(Semaphore **)waiter = NULL;
    g_cond_broadcast(&semaphore->changed);
}

bool semaphore_take(Semaphore *semaphore, Cancel *cancel, Finding **why)
{
    Semaphore *waiter = semaphore;
    cancel_watch(cancel, interrupt, &waiter);
    g_mutex_lock(&semaphore->lock);
    g_queue_push_tail(&semaphore->line, &waiter);
    while (waiter && (semaphore->places == 0 || g_queue_peek_head(&semaphore->line) != &waiter))
        g_cond_wait(&semaphore->changed, &semaphore->lock);
    g_queue_remove(&semaphore->line, &waiter);
    g_cond_broadcast(&semaphore->changed);
    bool served = waiter != NULL;
    semaphore->places -= served;
    g_mutex_unlock(&semaphore->lock);
    cancel_unwatch(cancel, &waiter);
    return served || cancel_check(cancel, why);
}

void semaphore_give(Semaphore *semaphore)
{
    HOLDING(&semaphore->lock);
    semaphore->places++;
    g_cond_broadcast(&semaphore->changed);
}
