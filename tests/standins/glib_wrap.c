/* GLib's threads, clock and random numbers on fibers. The linker's --wrap sends the product's calls here. */
#include "tests/standins/fibers.h"

#define UNIX_START (INT64_C(1700000000) * G_USEC_PER_SEC)

gint64 __wrap_g_get_monotonic_time(void)
{
    return fibers_now();
}

gint64 __wrap_g_get_real_time(void)
{
    return UNIX_START + fibers_now();
}

void __wrap_g_usleep(gulong microseconds)
{
    fiber_sleep((int64_t)microseconds);
}

guint32 __wrap_g_random_int(void)
{
    return fibers_random(G_MAXUINT32);
}

gint32 __wrap_g_random_int_range(gint32 begin, gint32 end)
{
    return begin + (gint32)fibers_random((uint32_t)(end - begin));
}

GThread *__wrap_g_thread_new(const char *name, GThreadFunc func, void *data)
{
    return (GThread *)fiber_start(name, func, data);
}

void *__wrap_g_thread_join(GThread *thread)
{
    return fiber_join((Fiber *)thread);
}

void __wrap_g_thread_unref(GThread *thread)
{
    fiber_detach((Fiber *)thread);
}

/* No fiber is left while it holds a mutex, so one that is locked can only be the caller's. */
void __wrap_g_mutex_lock(GMutex *mutex)
{
    fiber_preempt();
    if (mutex->i[0])
        fibers_fail("Deadlock: a fiber locks a mutex that it holds.");
    mutex->i[0] = 1;
    fiber_hold(1);
}

void __wrap_g_mutex_unlock(GMutex *mutex)
{
    if (!mutex->i[0])
        fibers_fail("A fiber unlocks a mutex that is not locked.");
    mutex->i[0] = 0;
    fiber_hold(-1);
}

gboolean __wrap_g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 until)
{
    __wrap_g_mutex_unlock(mutex);
    bool woken = fiber_wait(cond, until);
    __wrap_g_mutex_lock(mutex);
    return woken;
}

void __wrap_g_cond_wait(GCond *cond, GMutex *mutex)
{
    __wrap_g_cond_wait_until(cond, mutex, FOREVER);
}

void __wrap_g_cond_signal(GCond *cond)
{
    fibers_wake_one(cond);
}

void __wrap_g_cond_broadcast(GCond *cond)
{
    fibers_wake(cond);
}
