#include "engine/task/pool.h"

#include "common/lock.h"
#include "source/sqlserver/ct/marks.h"

#define IDLE_LIFE ((int64_t)30 * G_USEC_PER_SEC)

struct Pool {
    const Endpoint *endpoint;
    Cancel *cancel;
    GMutex lock;
    GCond freed;
    int vacancies; /* how many more may be in use */
    GQueue idle;
    int64_t used_at;
    GQueue line; /* first come, first served: a copy must not starve the others */
};

Pool *pool_new(const Endpoint *endpoint, int limit, Cancel *cancel)
{
    Pool *pool = g_new0(Pool, 1);
    pool->endpoint = endpoint;
    pool->cancel = cancel;
    pool->vacancies = limit;
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->freed);
    return pool;
}

void pool_free(Pool *pool)
{
    g_queue_clear_full(&pool->idle, (GDestroyNotify)source_close);
    g_cond_clear(&pool->freed);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

static void interrupt(void *waiter)
{
    Pool *pool = *(Pool **)waiter;
    HOLDING(&pool->lock);
    *(Pool **)waiter = NULL;
    g_cond_broadcast(&pool->freed);
}

/* Takes a vacancy, and with it an idle connection if there is one. */
static bool occupy(Pool *pool, Cancel *cancel, Source **idle, Finding **why)
{
    Pool *waiter = pool;
    cancel_watch(cancel, interrupt, &waiter);
    g_mutex_lock(&pool->lock);
    g_queue_push_tail(&pool->line, &waiter);
    while (waiter && (pool->vacancies == 0 || g_queue_peek_head(&pool->line) != &waiter))
        g_cond_wait(&pool->freed, &pool->lock);
    g_queue_remove(&pool->line, &waiter);
    g_cond_broadcast(&pool->freed);
    bool served = waiter != NULL;
    pool->vacancies -= served;
    *idle = served ? g_queue_pop_head(&pool->idle) : NULL;
    g_mutex_unlock(&pool->lock);
    cancel_unwatch(cancel, &waiter);
    return served || cancel_check(cancel, why);
}

static void vacate(Pool *pool, Source *idle)
{
    HOLDING(&pool->lock);
    if (idle)
        g_queue_push_head(&pool->idle, idle);
    pool->vacancies++;
    pool->used_at = g_get_monotonic_time();
    g_cond_broadcast(&pool->freed);
}

Source *pool_take(Pool *pool, Finding **why)
{
    Source *source;
    if (!occupy(pool, pool->cancel, &source, why))
        return NULL;
    if (!source)
        source = source_connect_reader(pool->endpoint, "reader", pool->cancel, NULL, why);
    if (!source)
        vacate(pool, NULL);
    return source;
}

void pool_give(Pool *pool, Source *source)
{
    if (!source)
        return;
    if (!source_alive(source))
        g_clear_pointer(&source, source_close);
    vacate(pool, source);
}

bool pool_reserve(Pool *pool, Cancel *cancel, Finding **why)
{
    g_autoptr(Source) displaced = NULL;
    return occupy(pool, cancel, &displaced, why);
}

void pool_release(Pool *pool)
{
    vacate(pool, NULL);
}

void pool_trim(Pool *pool)
{
    g_mutex_lock(&pool->lock);
    GQueue unused = G_QUEUE_INIT;
    if (g_get_monotonic_time() - pool->used_at > IDLE_LIFE) {
        unused = pool->idle;
        g_queue_init(&pool->idle);
    }
    g_mutex_unlock(&pool->lock);
    g_queue_clear_full(&unused, (GDestroyNotify)source_close);
}
