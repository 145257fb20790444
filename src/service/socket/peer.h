/* One connection to the service. What waits for a peer that does not read is bounded. Service thread only. */
#ifndef CTSYNC_SERVICE_SOCKET_PEER_H
#define CTSYNC_SERVICE_SOCKET_PEER_H
#include "common/cancel.h"
#include "service/socket/channel.h"

typedef struct {
    int64_t number;
    Channel channel;
    GHashTable *requests; /* id -> Cancel, of those not yet answered */
    json_t *caller;       /* the file that its commands are given with, or NULL */
    bool watching;
    int64_t interval;   /* microseconds between statuses; 0 sends none */
    int64_t status_due; /* monotonic */
    int64_t events_missed;
} Peer;

Peer *peer_new(int64_t number, int socket);
void peer_free(Peer *peer);

short peer_poll_events(const Peer *peer);

/* The next command, unless the peer has yet to read earlier answers. It may be NULL or of any shape. */
bool peer_take_command(Peer *peer, json_t **command);

/* Registers a request, and returns what cancels it. NULL when the id is in use or too many are open. */
Cancel *peer_open_request(Peer *peer, int64_t id);
void peer_cancel(Peer *peer, int64_t id);
void peer_cancel_all(Peer *peer);

void peer_reply(Peer *peer, int64_t id, json_t *message); /* takes message */
void peer_send_event(Peer *peer, const json_t *message);
void peer_send_status(Peer *peer, json_t *status); /* takes status */
void peer_flush(Peer *peer);

/* When to send the next status; G_MAXINT64 while anything is unsent, so that none ever waits in a queue. */
int64_t peer_status_due(const Peer *peer);
#endif
