#include "model/errand.h"

typedef struct {
    void (*work)(void *data);
    void *data;
    GDestroyNotify discard;
    Stop *over;
    int settled; /* whichever side sets this second is left with data */
} Errand;

static int ever_abandoned;

bool errand_ever_abandoned(void)
{
    return g_atomic_int_get(&ever_abandoned);
}

static void errand_clear(void *data)
{
    stop_unref(((Errand *)data)->over);
}

static bool settles_second(Errand *errand)
{
    return g_atomic_int_add(&errand->settled, 1) > 0;
}

static void *perform(void *data)
{
    Errand *errand = data;
    errand->work(errand->data);
    if (settles_second(errand))
        errand->discard(errand->data);
    stop_raise(errand->over);
    g_atomic_rc_box_release_full(errand, errand_clear);
    return NULL;
}

static void end_wait(void *over)
{
    stop_raise(over);
}

bool errand_run(void (*work)(void *data), void *data, GDestroyNotify discard, Stop *stop, int seconds)
{
    Errand *errand = g_atomic_rc_box_new(Errand);
    *errand = (Errand){ .work = work, .data = data, .discard = discard, .over = stop_new() };
    GThread *thread = g_thread_new("errand", perform, g_atomic_rc_box_acquire(errand));

    stop_watch(stop, end_wait, errand->over);
    stop_sleep(errand->over, (int64_t)seconds * G_USEC_PER_SEC);
    stop_unwatch(stop, errand->over);

    bool finished = settles_second(errand);
    if (finished) {
        g_thread_join(thread);
    } else {
        g_atomic_int_set(&ever_abandoned, true);
        g_thread_unref(thread);
    }
    g_atomic_rc_box_release_full(errand, errand_clear);
    return finished;
}
