#include "common/sql_activity.h"

#include "common/lock.h"
#include "common/text.h"

#include <string.h>

enum {
    SQL_KEPT = 4000,
    RECENT_KEPT = 100,
    REPEAT_REACH = 8, /* a poll is a cycle of a few statements */
    WINDOW_SECONDS = 10,
};

struct Activity {
    Side side;
    char *purpose;
    int64_t session;
    int64_t began, transaction_began; /* 0 when there is none */
    char sql[SQL_KEPT + 1];
};

typedef struct {
    Side side;
    char *purpose, *sql;
    int64_t ended, microseconds, repeats;
} Finished;

typedef struct {
    int64_t second;
    int64_t busy[2]; /* by side */
} Slice;

static const char *const side_names[] = { "source", "target" };

static GMutex lock;
static GQueue connections = G_QUEUE_INIT;
static GQueue recent = G_QUEUE_INIT; /* oldest first */
static Slice slices[WINDOW_SECONDS + 1];
static int running[2];
static int64_t first_opened, accounted;

/* Books the time since the last call. While both sides work, each gets half. */
static int64_t account(void)
{
    int64_t now = g_get_monotonic_time();
    int sides = (running[SIDE_SOURCE] > 0) + (running[SIDE_TARGET] > 0);
    for (int64_t at = MAX(accounted, now - WINDOW_SECONDS * G_USEC_PER_SEC); sides && at < now;) {
        int64_t second = at / G_USEC_PER_SEC, until = MIN(now, (second + 1) * G_USEC_PER_SEC);
        Slice *slice = &slices[second % G_N_ELEMENTS(slices)];
        if (slice->second != second)
            *slice = (Slice){ .second = second };
        for (Side side = SIDE_SOURCE; side <= SIDE_TARGET; side++)
            slice->busy[side] += running[side] ? (until - at) / sides : 0;
        at = until;
    }
    accounted = now;
    return now;
}

Activity *activity_open(Side side, const char *purpose, int64_t session)
{
    Activity *activity = g_new0(Activity, 1);
    activity->side = side;
    activity->purpose = g_strdup(purpose);
    activity->session = session;
    HOLDING(&lock);
    if (!first_opened)
        first_opened = g_get_monotonic_time();
    g_queue_push_tail(&connections, activity);
    return activity;
}

void activity_close(Activity *activity)
{
    if (!activity)
        return;
    activity_end(activity);
    HOLDING(&lock);
    g_queue_remove(&connections, activity);
    g_free(activity->purpose);
    g_free(activity);
}

void activity_begin(Activity *activity, const char *sql)
{
    if (!activity)
        return;
    HOLDING(&lock);
    int64_t now = account();
    running[activity->side] += !activity->began;
    activity->began = now;
    *(char *)mempcpy(activity->sql, sql, strnlen(sql, SQL_KEPT)) = '\0';
}

/* Takes the entry of the same statement out of the recent ones, or else makes one. */
static Finished *take_entry(const Activity *activity)
{
    GList *link = recent.tail;
    for (int i = 0; link && i < REPEAT_REACH; i++, link = link->prev) {
        Finished *finished = link->data;
        if (finished->side == activity->side && g_strcmp0(finished->purpose, activity->purpose) == 0 &&
            g_str_equal(finished->sql, activity->sql)) {
            g_queue_delete_link(&recent, link);
            return finished;
        }
    }
    Finished *finished = recent.length < RECENT_KEPT ? g_new0(Finished, 1) : g_queue_pop_head(&recent);
    finished->side = activity->side;
    finished->repeats = 0;
    text_replace(&finished->purpose, g_strdup(activity->purpose));
    text_replace(&finished->sql, g_strdup(activity->sql));
    return finished;
}

void activity_end(Activity *activity)
{
    if (!activity || !activity->began)
        return;
    HOLDING(&lock);
    Finished *finished = take_entry(activity);
    finished->repeats++;
    finished->microseconds = account() - activity->began;
    finished->ended = g_get_real_time();
    g_queue_push_tail(&recent, finished);
    running[activity->side]--;
    activity->began = 0;
}

void activity_transaction(Activity *activity, bool open)
{
    if (!activity)
        return;
    HOLDING(&lock);
    activity->transaction_began = open ? g_get_monotonic_time() : 0;
}

static json_t *milliseconds_since(int64_t began, int64_t now)
{
    return began ? json_integer((now - began) / 1000) : json_null();
}

static json_t *report_shares(int64_t now)
{
    int64_t oldest = now / G_USEC_PER_SEC - WINDOW_SECONDS + 1;
    double span = (double)MAX(now - MAX(oldest * G_USEC_PER_SEC, first_opened), 1), source = 0, target = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(slices); i++) {
        if (slices[i].second < oldest)
            continue;
        source += (double)slices[i].busy[SIDE_SOURCE] / span;
        target += (double)slices[i].busy[SIDE_TARGET] / span;
    }
    return json_pack("{sf sf sf}", "source", source, "target", target, "waiting",
                     MAX(1 - source - target, 0.0));
}

json_t *activity_report(void)
{
    HOLDING(&lock);
    int64_t now = account();
    json_t *open = json_array(), *past = json_array();
    for (GList *link = connections.head; link; link = link->next) {
        const Activity *activity = link->data;
        json_array_append_new(
            open, json_pack("{ss so sI so so so}", "side", side_names[activity->side], "purpose",
                            text_to_json(activity->purpose), "session", (json_int_t)activity->session, "sql",
                            text_to_json(activity->began ? activity->sql : NULL), "running_ms",
                            milliseconds_since(activity->began, now), "transaction_ms",
                            milliseconds_since(activity->transaction_began, now)));
    }
    for (GList *link = recent.head; link; link = link->next) {
        const Finished *finished = link->data;
        json_array_append_new(
            past,
            json_pack("{sI ss so so sI sI}", "time", (json_int_t)(finished->ended / G_USEC_PER_SEC), "side",
                      side_names[finished->side], "purpose", text_to_json(finished->purpose), "sql",
                      text_to_json(finished->sql), "ms", (json_int_t)(finished->microseconds / 1000),
                      "repeats", (json_int_t)finished->repeats));
    }
    return json_pack("{so so so}", "connections", open, "recent", past, "time", report_shares(now));
}
