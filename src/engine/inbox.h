/* All that other threads tell the replicator's: requests, a new configuration, a stop, or that a task has
 * news. */
#ifndef CTSYNC_ENGINE_INBOX_H
#define CTSYNC_ENGINE_INBOX_H
#include "protocol/request.h"

typedef struct Inbox Inbox;

Inbox *inbox_new(Config *config);
void inbox_free(Inbox *inbox);

/* Any thread may call these. */
void inbox_post(Inbox *inbox, Request *request,
                Config *reloaded); /* takes the request; `reloaded` may be NULL */
void inbox_wake(Inbox *inbox);
void inbox_suspend(Inbox *inbox, bool suspended);
void inbox_stop(Inbox *inbox);
Config *inbox_config(Inbox *inbox);
int64_t inbox_busy_time(Inbox *inbox); /* since the replicator last rested or got on; 0 while it rests */

/* The rest is for the replicator. */

/* What it is to do next. Taking that ends the interruption by which a change was announced. */
typedef struct {
    Config *config; /* a reference */
    bool stopping, suspended;
} Orders;

Orders inbox_take_orders(Inbox *inbox);
bool inbox_interrupted(Inbox *inbox);
Request *inbox_take(Inbox *inbox);            /* NULL when there is none, or a reload comes first */
void inbox_rest(Inbox *inbox, int64_t until); /* or until there is news */
void inbox_note_progress(Inbox *inbox);
void inbox_close(Inbox *inbox, const Finding *reason); /* later requests fail with it */

/* For its own connections. The source's is cancelled by a stop, a suspend or another source, and the target's
 * a moment after a stop. The first holds until the next orders are taken. */
Cancel *inbox_source_cancel(Inbox *inbox);
Cancel *inbox_target_cancel(Inbox *inbox);
#endif
