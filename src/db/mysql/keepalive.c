/* One thread keeps idle connections alive. It never waits for an answer, so one silent link starves no other.
 */
#include "common/lock.h"
#include "db/mysql/link.h"

#include <poll.h>
#include <signal.h>

enum { ROUND_SECONDS = 2, IDLE_SECONDS = 4 };

static GMutex lock;
static GCond arrived;
static GQueue targets = G_QUEUE_INIT;
static bool started;

bool keepalive_collect(Target *target)
{
    if (!target->ping_unanswered)
        return true;
    target->ping_unanswered = false;
    /* An error from a live server, such as a killed query, is no concern of the next statement. */
    return !mysql_read_query_result(target->mysql) || mysql_errno(target->mysql) < 2000;
}

static bool can_read(const Target *target)
{
    return poll(&(struct pollfd){ .fd = target->socket, .events = POLLIN }, 1, 0) > 0;
}

static void tend(Target *target)
{
    static const char ping[] = "DO 0";
    int64_t now = g_get_monotonic_time();
    if (g_atomic_int_get(&target->lost) || now - target->last_used < IDLE_SECONDS * G_USEC_PER_SEC)
        return;
    if (target->ping_unanswered && !can_read(target))
        return;
    target->ping_unanswered =
        keepalive_collect(target) && mysql_send_query(target->mysql, ping, sizeof ping - 1) == 0;
    target->last_used = now;
    if (!target->ping_unanswered)
        target_cut(target);
}

static void *keep_alive(void *unused G_GNUC_UNUSED)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    mysql_thread_init();
    for (;;) {
        g_usleep(ROUND_SECONDS * G_USEC_PER_SEC);
        HOLDING(&lock);
        while (!targets.length)
            g_cond_wait(&arrived, &lock);
        for (GList *link = targets.head; link; link = link->next) {
            Target *target = link->data;
            if (!g_mutex_trylock(&target->lock))
                continue;
            tend(target);
            g_mutex_unlock(&target->lock);
        }
    }
    return NULL;
}

void keepalive_add(Target *target)
{
    HOLDING(&lock);
    if (!started)
        g_thread_unref(g_thread_new("pinger", keep_alive, NULL));
    started = true;
    g_queue_push_tail(&targets, target);
    g_cond_signal(&arrived);
}

void keepalive_remove(Target *target)
{
    HOLDING(&lock);
    g_queue_remove(&targets, target);
    /* Closing over an unread answer would make the server log an aborted connection. */
    if (target->ping_unanswered && can_read(target))
        keepalive_collect(target);
}
