/* JSON lines over a socket, without ever blocking. One thread owns a channel. */
#ifndef CTSYNC_SERVICE_SOCKET_CHANNEL_H
#define CTSYNC_SERVICE_SOCKET_CHANNEL_H
#include "common/finding.h"

typedef struct {
    int fd;
    GString *received, *unsent;
    size_t scanned; /* that many received bytes hold no line end */
    bool ended;     /* nothing more will arrive */
} Channel;

Channel channel_open(int fd); /* takes fd */
void channel_close(Channel *channel);

void channel_queue(Channel *channel, json_t *message); /* takes message */
void channel_send(Channel *channel);                   /* as much as the socket takes */
void channel_receive(Channel *channel);

/* False without a whole line. A line that is not JSON gives NULL. */
bool channel_take(Channel *channel, json_t **message);
#endif
