#include "engine/task/pool.h"

#include "common/lock.h"
#include "common/semaphore.h"

#define IDLE_LIFE SECONDS(10)
#define REGROWTH_INTERVAL SECONDS(30)

struct Pool {
    bool of_targets;
    Endpoint endpoint;
    Semaphore *places;
    GMutex lock;
    GQueue idle; /* Loan, the last one used first */
    int lent, withheld;
    int64_t regrowth_at;
};

Pool *pool_new(PoolKind kind, const Endpoint *endpoint, int limit)
{
    Pool *pool = g_new0(Pool, 1);
    pool->of_targets = kind == POOL_OF_TARGETS;
    endpoint_copy(&pool->endpoint, endpoint);
    pool->places = semaphore_new(limit);
    g_mutex_init(&pool->lock);
    return pool;
}

static bool is_alive(const Loan *loan)
{
    return !cancel_requested(loan->own) && (target_alive(loan->target) || source_alive(loan->source));
}

static void disconnect(Loan *loan)
{
    target_close(loan->target);
    source_close(loan->source);
    cancel_unref(loan->own);
    *loan = (Loan){ 0 };
}

static void close_idle(Pool *pool, int64_t returned_before)
{
    for (;;) {
        g_mutex_lock(&pool->lock);
        const Loan *oldest = g_queue_peek_tail(&pool->idle);
        g_autofree Loan *unused =
            oldest && oldest->returned_at < returned_before ? g_queue_pop_tail(&pool->idle) : NULL;
        g_mutex_unlock(&pool->lock);
        if (!unused)
            return;
        disconnect(unused);
    }
}

void pool_flush(Pool *pool)
{
    close_idle(pool, G_MAXINT64);
}

void pool_free(Pool *pool)
{
    pool_flush(pool);
    semaphore_free(pool->places);
    endpoint_clear(&pool->endpoint);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

/* A place is only withheld while another connection can serve instead, and it comes back later. */
static bool take_back(Loan *loan, bool withhold)
{
    Pool *pool = loan->pool;
    int64_t now = loan->returned_at = g_get_monotonic_time();
    cancel_unwatch(loan->borrower, loan->own);
    if (!is_alive(loan))
        disconnect(loan);
    HOLDING(&pool->lock);
    if (loan->pool)
        g_queue_push_head(&pool->idle, g_memdup2(loan, sizeof *loan));
    *loan = (Loan){ 0 };
    withhold = --pool->lent + pool->idle.length > 0 && withhold;
    bool regrows = !withhold && pool->withheld > 0 && now >= pool->regrowth_at;
    pool->withheld += withhold - regrows;
    if (withhold || regrows)
        pool->regrowth_at = now + REGROWTH_INTERVAL;
    for (int places = !withhold + regrows; places > 0; places--)
        semaphore_give(pool->places);
    return withhold;
}

bool pool_take(Pool *pool, Cancel *cancel, Loan *loan, Finding **why)
{
    while (semaphore_take(pool->places, cancel, why)) {
        g_autoptr(Finding) failure = NULL;
        g_mutex_lock(&pool->lock);
        g_autofree Loan *idle = g_queue_pop_head(&pool->idle);
        pool->lent++;
        g_mutex_unlock(&pool->lock);
        *loan = idle ? *idle : (Loan){ pool, .own = cancel_new() };
        loan->borrower = cancel;
        cancel_watch(cancel, (CancelFunc)cancel_request, loan->own);
        if (!idle && pool->of_targets)
            loan->target = target_connect(&pool->endpoint, "tasks", loan->own, &failure);
        else if (!idle)
            loan->source = source_connect(&pool->endpoint, "tasks", loan->own, &failure);
        if (is_alive(loan))
            return true;
        if (!take_back(loan, finding_has(failure, TRAIT_CROWDED)) && failure)
            return fail(why, g_steal_pointer(&failure));
    }
    return false;
}

bool loan_set_lock_wait(Loan *loan, LockWait wait, Finding **why)
{
    if (wait != loan->lock_wait &&
        !(loan->target ? loan->target->class->set_lock_wait(loan->target, wait, why)
                       : source_set_lock_wait(loan->source, wait, why)))
        return false;
    loan->lock_wait = wait;
    return true;
}

void loan_return(Loan *loan)
{
    Pool *pool = loan->pool;
    if (!pool)
        return;
    take_back(loan, false);
    close_idle(pool, g_get_monotonic_time() - IDLE_LIFE);
}
