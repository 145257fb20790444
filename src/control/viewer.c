#include "control/viewer.h"

#include "control/mailbox.h"

#include <glib/gi18n.h>
#include <poll.h>

enum { MAX_BACKLOG = 4 << 20, MAX_COMMAND = 8 << 20, MAX_OPEN_REQUESTS = 256 };

Viewer *viewer_new(int64_t number, int socket)
{
    Viewer *viewer = g_new0(Viewer, 1);
    viewer->number = number;
    viewer->channel = channel_open(socket);
    viewer->requests = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)stop_unref);
    return viewer;
}

void viewer_free(Viewer *viewer)
{
    viewer_cancel_all(viewer);
    g_hash_table_unref(viewer->requests);
    channel_close(&viewer->channel);
    json_decref(viewer->caller);
    g_free(viewer);
}

static bool is_behind(const Viewer *viewer)
{
    return viewer->channel.unsent->len > MAX_BACKLOG;
}

short viewer_poll_events(const Viewer *viewer)
{
    return (short)((is_behind(viewer) ? 0 : POLLIN) | (viewer->channel.unsent->len ? POLLOUT : 0));
}

bool viewer_take_command(Viewer *viewer, json_t **command)
{
    if (is_behind(viewer))
        return false;
    if (channel_take(&viewer->channel, command))
        return true;
    if (viewer->channel.received->len > MAX_COMMAND)
        viewer->channel.ended = true;
    return false;
}

Stop *viewer_open_request(Viewer *viewer, int64_t id)
{
    if (g_hash_table_contains(viewer->requests, &id) ||
        g_hash_table_size(viewer->requests) >= MAX_OPEN_REQUESTS)
        return NULL;
    Stop *stop = stop_new();
    g_hash_table_insert(viewer->requests, g_memdup2(&id, sizeof id), stop);
    return stop;
}

void viewer_cancel(Viewer *viewer, int64_t id)
{
    Stop *stop = g_hash_table_lookup(viewer->requests, &id);
    if (stop)
        stop_raise(stop);
}

void viewer_cancel_all(Viewer *viewer)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, viewer->requests);
    for (void *stop; g_hash_table_iter_next(&each, NULL, &stop);)
        stop_raise(stop);
}

void viewer_reply(Viewer *viewer, int64_t id, json_t *message)
{
    bool last = json_object_get(message, "ok");
    json_object_set_new(message, "id", json_integer(id));
    if (last || !is_behind(viewer))
        channel_queue(&viewer->channel, message);
    if (last)
        g_hash_table_remove(viewer->requests, &id);
    json_decref(message);
}

void viewer_send_event(Viewer *viewer, const json_t *message)
{
    if (!viewer->watching)
        return;
    if (is_behind(viewer))
        viewer->events_missed++;
    else
        channel_queue(&viewer->channel, message);
}

void viewer_send_status(Viewer *viewer, json_t *status)
{
    g_autoptr(json_t) message = json_pack("{sO}", "status", status);
    channel_queue(&viewer->channel, message);
    viewer->status_due = g_get_monotonic_time() + viewer->interval;
}

void viewer_flush(Viewer *viewer)
{
    channel_send(&viewer->channel);
    if (viewer->events_missed == 0 || is_behind(viewer))
        return;
    viewer->events_missed = 0;
    g_autoptr(json_t) notice = json_pack(
        "{so}", "event", event_new("warn", _("Some events were read too late; the log file has them all.")));
    channel_queue(&viewer->channel, notice);
}

int64_t viewer_status_due(const Viewer *viewer)
{
    return viewer->interval > 0 && viewer->channel.unsent->len == 0 ? viewer->status_due : G_MAXINT64;
}
