#include "service/socket/peer.h"

#include "service/socket/mailbox.h"

#include <glib/gi18n.h>
#include <poll.h>

enum { MAX_BACKLOG = 4 << 20, MAX_COMMAND = 8 << 20, MAX_OPEN_REQUESTS = 256 };

Peer *peer_new(int64_t number, int socket)
{
    Peer *peer = g_new0(Peer, 1);
    peer->number = number;
    peer->channel = channel_open(socket);
    peer->requests = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)cancel_unref);
    return peer;
}

void peer_free(Peer *peer)
{
    peer_cancel_all(peer);
    g_hash_table_unref(peer->requests);
    channel_close(&peer->channel);
    json_decref(peer->caller);
    g_free(peer);
}

static bool is_behind(const Peer *peer)
{
    return peer->channel.unsent->len > MAX_BACKLOG;
}

short peer_poll_events(const Peer *peer)
{
    return (short)((is_behind(peer) ? 0 : POLLIN) | (peer->channel.unsent->len ? POLLOUT : 0));
}

bool peer_take_command(Peer *peer, json_t **command)
{
    if (is_behind(peer))
        return false;
    if (channel_take(&peer->channel, command))
        return true;
    if (peer->channel.received->len > MAX_COMMAND)
        peer->channel.ended = true;
    return false;
}

Cancel *peer_open_request(Peer *peer, int64_t id)
{
    if (g_hash_table_contains(peer->requests, &id) || g_hash_table_size(peer->requests) >= MAX_OPEN_REQUESTS)
        return NULL;
    Cancel *cancel = cancel_new();
    g_hash_table_insert(peer->requests, g_memdup2(&id, sizeof id), cancel);
    return cancel;
}

void peer_cancel(Peer *peer, int64_t id)
{
    Cancel *cancel = g_hash_table_lookup(peer->requests, &id);
    if (cancel)
        cancel_request(cancel);
}

void peer_cancel_all(Peer *peer)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, peer->requests);
    for (void *cancel; g_hash_table_iter_next(&each, NULL, &cancel);)
        cancel_request(cancel);
}

void peer_reply(Peer *peer, int64_t id, json_t *message)
{
    bool last = json_object_get(message, "ok");
    json_object_set_new(message, "id", json_integer(id));
    if (last || !is_behind(peer))
        channel_queue(&peer->channel, message);
    if (last)
        g_hash_table_remove(peer->requests, &id);
    json_decref(message);
}

void peer_send_event(Peer *peer, const json_t *message)
{
    if (!peer->watching)
        return;
    if (is_behind(peer))
        peer->events_missed++;
    else
        channel_queue(&peer->channel, message);
}

void peer_send_status(Peer *peer, json_t *status)
{
    g_autoptr(json_t) message = json_pack("{so}", "status", status);
    channel_queue(&peer->channel, message);
    peer->status_due = g_get_monotonic_time() + peer->interval;
}

void peer_flush(Peer *peer)
{
    channel_send(&peer->channel);
    if (peer->events_missed == 0 || is_behind(peer))
        return;
    peer->events_missed = 0;
    g_autoptr(json_t) notice = event_message(&(Event){
        time(NULL), LEVEL_WARN, .text = _("Some events were read too late; the log file has them all.") });
    channel_queue(&peer->channel, notice);
}

int64_t peer_status_due(const Peer *peer)
{
    return peer->interval > 0 && peer->channel.unsent->len == 0 ? peer->status_due : G_MAXINT64;
}
