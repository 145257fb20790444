/* One thread keeps idle connections alive. It awaits no answer, so one silent link starves no other. */
#include "common/lock.h"
#include "db/mysql/connection.h"
#include "db/mysql/link.h"

#include <poll.h>
#include <signal.h>

enum { ROUND_SECONDS = 2, IDLE_SECONDS = 4 };

static GMutex lock;
static GCond arrived;
static GQueue links = G_QUEUE_INIT;
static bool started;

bool keepalive_collect(MysqlConnection *link)
{
    if (!link->ping_unanswered)
        return true;
    link->ping_unanswered = false;
    /* An error from a live server, such as a killed query, is no concern of the next statement. */
    return !mysql_read_query_result(link->mysql) || mysql_errno(link->mysql) < 2000;
}

static bool can_read(const MysqlConnection *link)
{
    return poll(&(struct pollfd){ .fd = link->socket, .events = POLLIN }, 1, 0) > 0;
}

static void ping_if_idle(MysqlConnection *link)
{
    static const char ping[] = "DO 0";
    int64_t now = g_get_monotonic_time();
    if (g_atomic_int_get(&link->lost) || now - link->last_used < IDLE_SECONDS * G_USEC_PER_SEC)
        return;
    if (link->ping_unanswered && !can_read(link))
        return;
    link->ping_unanswered =
        keepalive_collect(link) && mysql_send_query(link->mysql, ping, sizeof ping - 1) == 0;
    link->last_used = now;
    if (!link->ping_unanswered)
        myconn_cut(link);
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
        while (!links.length)
            g_cond_wait(&arrived, &lock);
        for (GList *each = links.head; each; each = each->next) {
            MysqlConnection *link = each->data;
            if (!g_mutex_trylock(&link->lock))
                continue;
            ping_if_idle(link);
            g_mutex_unlock(&link->lock);
        }
    }
    return NULL;
}

void keepalive_add(MysqlConnection *link)
{
    HOLDING(&lock);
    if (!started)
        g_thread_unref(g_thread_new("keepalive", keep_alive, NULL));
    started = true;
    g_queue_push_tail(&links, link);
    g_cond_signal(&arrived);
}

void keepalive_remove(MysqlConnection *link)
{
    HOLDING(&lock);
    g_queue_remove(&links, link);
    /* Closing over an unread answer would make the server log an aborted connection. */
    if (link->ping_unanswered && can_read(link))
        keepalive_collect(link);
}
