#include "common/abandonable.h"

typedef struct {
    void (*work)(void *data);
    void *data;
    GDestroyNotify discard;
    Cancel *over;
    int settled; /* whichever side sets this second is left with data */
} Attempt;

static int ever_abandoned;

bool ever_abandoned_call(void)
{
    return g_atomic_int_get(&ever_abandoned);
}

static void attempt_clear(void *data)
{
    cancel_unref(((Attempt *)data)->over);
}

static bool settles_second(Attempt *attempt)
{
    return g_atomic_int_add(&attempt->settled, 1) > 0;
}

static void *perform(void *data)
{
    Attempt *attempt = data;
    attempt->work(attempt->data);
    if (settles_second(attempt))
        attempt->discard(attempt->data);
    cancel_request(attempt->over);
    g_atomic_rc_box_release_full(attempt, attempt_clear);
    return NULL;
}

static void end_wait(void *over)
{
    cancel_request(over);
}

bool run_abandonable(void (*work)(void *data), void *data, GDestroyNotify discard, Cancel *cancel,
                     int seconds)
{
    Attempt *attempt = g_atomic_rc_box_new(Attempt);
    *attempt = (Attempt){ .work = work, .data = data, .discard = discard, .over = cancel_new() };
    GThread *thread = g_thread_new("errand", perform, g_atomic_rc_box_acquire(attempt));

    cancel_watch(cancel, end_wait, attempt->over);
    cancel_sleep(attempt->over, (int64_t)seconds * G_USEC_PER_SEC);
    cancel_unwatch(cancel, attempt->over);

    bool finished = settles_second(attempt);
    if (finished) {
        g_thread_join(thread);
    } else {
        g_atomic_int_set(&ever_abandoned, true);
        g_thread_unref(thread);
    }
    g_atomic_rc_box_release_full(attempt, attempt_clear);
    return finished;
}
