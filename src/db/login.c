#include "db/login.h"

typedef struct {
    Login login;
    void *connection;
    char *purpose;
    Finding *failure;
    Cancel *over;
    int ended; /* atomic */
} Attempt;

static int ever_abandoned;

bool login_ever_abandoned(void)
{
    return g_atomic_int_get(&ever_abandoned);
}

static void attempt_clear(void *data)
{
    Attempt *attempt = data;
    attempt->login.close(attempt->connection);
    finding_free(attempt->failure);
    g_free(attempt->purpose);
    cancel_unref(attempt->over);
}

static void *perform(void *data)
{
    Attempt *attempt = data;
    attempt->login.log_in(attempt->connection, attempt->purpose, &attempt->failure);
    g_atomic_int_inc(&attempt->ended);
    cancel_request(attempt->over);
    g_atomic_rc_box_release_full(attempt, attempt_clear);
    return NULL;
}

bool login_run(const Login *login, void *connection, const Endpoint *endpoint, const char *purpose,
               Cancel *cancel, Finding **why)
{
    g_autoptr(GError) pasted = NULL;
    if (endpoint_find_pasted(endpoint, &pasted)) {
        login->close(connection);
        return fail(why, finding_new(FINDING_USAGE, "%s", pasted->message));
    }
    Attempt *attempt = g_atomic_rc_box_new(Attempt);
    *attempt = (Attempt){ *login, connection, g_strdup(purpose), .over = cancel_new() };
    GThread *thread = g_thread_new("login", perform, g_atomic_rc_box_acquire(attempt));
    cancel_watch(cancel, (CancelFunc)cancel_request, attempt->over);
    cancel_sleep(attempt->over, SECONDS(login->seconds));
    cancel_unwatch(cancel, attempt->over);

    bool finished = g_atomic_int_get(&attempt->ended), ready = finished && !attempt->failure;
    if (finished) {
        g_thread_join(thread);
    } else {
        g_atomic_int_set(&ever_abandoned, true);
        g_thread_unref(thread);
    }
    if (ready)
        attempt->connection = NULL;
    else if (finished)
        fail(why, finding_at_login(g_steal_pointer(&attempt->failure)));
    else if (cancel_check(cancel, why))
        fail(why, login->explain_silence(endpoint, login->seconds));
    g_atomic_rc_box_release_full(attempt, attempt_clear);
    return ready;
}
