/* One connection to the service. What waits for a viewer that does not read is bounded. Service thread only.
 */
#ifndef CTSYNC_CONTROL_VIEWER_H
#define CTSYNC_CONTROL_VIEWER_H
#include "control/channel.h"
#include "model/stop.h"

typedef struct {
    int64_t number;
    Channel channel;
    GHashTable *requests; /* id -> Stop, of those not yet answered */
    json_t *caller;       /* the file that its commands are given with, or NULL */
    bool watching;
    int64_t interval;   /* microseconds between statuses; 0 sends none */
    int64_t status_due; /* monotonic */
    int64_t events_missed;
} Viewer;

Viewer *viewer_new(int64_t number, int socket);
void viewer_free(Viewer *viewer);

short viewer_poll_events(const Viewer *viewer);

/* The next command, unless the viewer has yet to read earlier answers. It may be NULL or of any shape. */
bool viewer_take_command(Viewer *viewer, json_t **command);

/* Registers a request, and returns what cancels it. NULL when the id is in use or too many are open. */
Stop *viewer_open_request(Viewer *viewer, int64_t id);
void viewer_cancel(Viewer *viewer, int64_t id);
void viewer_cancel_all(Viewer *viewer);

void viewer_reply(Viewer *viewer, int64_t id, json_t *message); /* takes message */
void viewer_send_event(Viewer *viewer, const json_t *message);
void viewer_send_status(Viewer *viewer, json_t *status);
void viewer_flush(Viewer *viewer);

/* When to send the next status; G_MAXINT64 while anything is unsent, so that none ever waits in a queue. */
int64_t viewer_status_due(const Viewer *viewer);
#endif
