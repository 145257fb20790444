#include "service/socket/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

Channel channel_open(int fd)
{
    return (Channel){ .fd = fd, .received = g_string_new(NULL), .unsent = g_string_new(NULL) };
}

void channel_close(Channel *channel)
{
    close(channel->fd);
    g_string_free(channel->received, TRUE);
    g_string_free(channel->unsent, TRUE);
}

void channel_queue(Channel *channel, json_t *message)
{
    g_autofree char *line = json_dumps(message, JSON_COMPACT);
    g_string_append_c(g_string_append(channel->unsent, line ? line : ""), '\n');
    json_decref(message);
}

void channel_send(Channel *channel)
{
    GString *unsent = channel->unsent;
    if (unsent->len == 0)
        return;
    ssize_t sent = send(channel->fd, unsent->str, unsent->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0)
        g_string_erase(unsent, 0, sent);
    else if (errno != EAGAIN && errno != EINTR)
        g_string_truncate(unsent, 0); /* the peer is gone, which shows once its last words are read */
}

void channel_receive(Channel *channel)
{
    char piece[64 * 1024];
    ssize_t length = recv(channel->fd, piece, sizeof piece, MSG_DONTWAIT);
    if (length > 0)
        g_string_append_len(channel->received, piece, length);
    else if (length == 0 || (errno != EAGAIN && errno != EINTR))
        channel->ended = true;
}

bool channel_take(Channel *channel, json_t **message)
{
    GString *received = channel->received;
    const char *end = memchr(received->str + channel->scanned, '\n', received->len - channel->scanned);
    channel->scanned = end ? 0 : received->len;
    if (!end)
        return false;
    *message = json_loadb(received->str, end - received->str, JSON_ALLOW_NUL, NULL);
    g_string_erase(received, 0, end + 1 - received->str);
    return true;
}
