#include "control/server.h"

#include "control/caller.h"
#include "control/dispatch.h"
#include "control/viewer.h"
#include "model/text.h"

#include <glib/gi18n.h>
#include <poll.h>
#include <unistd.h>

enum { RECENT_EVENTS = 500, MAX_VIEWERS = 128, EVENT_STATUS_MS = 500, FAREWELL_MS = 1000 };

struct Server {
    Engine *engine;
    Mailbox *mailbox;
    Dispatcher *dispatcher;
    GPtrArray *viewers;
    int64_t last_number;
    GQueue recent;
};

/* Names the viewer by number, since it may be gone before the answer comes. */
typedef struct {
    Mailbox *mailbox;
    int64_t viewer, id;
    bool acts;
} ReturnAddress;

Server *server_new(Engine *engine, Mailbox *mailbox)
{
    Server *server = g_new0(Server, 1);
    server->engine = engine;
    server->mailbox = mailbox;
    server->dispatcher = dispatcher_new(engine, mailbox);
    server->viewers = g_ptr_array_new_with_free_func((GDestroyNotify)viewer_free);
    return server;
}

void server_admit(Server *server, int socket, bool watching)
{
    if (server->viewers->len >= MAX_VIEWERS) {
        close(socket);
        return;
    }
    Viewer *viewer = viewer_new(++server->last_number, socket);
    viewer->watching = watching;
    g_ptr_array_add(server->viewers, viewer);
}

static void post_reply(json_t *reply, void *data)
{
    ReturnAddress *address = data;
    bool last = json_object_get(reply, "ok");
    /* A copy, since the replying thread may still hold a reference to a part of it. */
    json_t *message =
        json_pack("{so sI sI sb}", "reply", json_deep_copy(reply), "viewer", (json_int_t)address->viewer,
                  "id", (json_int_t)address->id, "acted", last && address->acts);
    json_decref(reply);
    if (!last)
        json_object_set_new(message, "progress", json_true());
    mailbox_post(address->mailbox, message);
    if (last)
        g_free(address);
}

bool server_route(Server *server, const json_t *message)
{
    bool acted = member_flag(message, "acted");
    for (guint i = 0; i < server->viewers->len; i++) {
        Viewer *viewer = server->viewers->pdata[i];
        if (viewer->number == member_int(message, "viewer", 0))
            viewer_reply(viewer, member_int(message, "id", 0),
                         json_incref(json_object_get(message, "reply")));
        if (acted)
            viewer->status_due = 0;
    }
    return acted;
}

void server_broadcast(Server *server, json_t *event)
{
    g_queue_push_tail(&server->recent, json_incref(event));
    if (server->recent.length > RECENT_EVENTS)
        json_decref(g_queue_pop_head(&server->recent));
    int64_t soon = g_get_monotonic_time() + EVENT_STATUS_MS * G_TIME_SPAN_MILLISECOND;
    for (guint i = 0; i < server->viewers->len; i++) {
        Viewer *viewer = server->viewers->pdata[i];
        viewer_send_event(viewer, event);
        viewer->status_due = MIN(viewer->status_due, soon);
    }
}

static void watch(Server *server, Viewer *viewer, int64_t interval_ms)
{
    viewer->interval = interval_ms > 0 ? CLAMP(interval_ms, 50, 3600000) * G_TIME_SPAN_MILLISECOND : 0;
    viewer->status_due = 0;
    if (viewer->watching)
        return;
    viewer->watching = true;
    for (GList *event = server->recent.head; event; event = event->next)
        viewer_send_event(viewer, event->data);
}

static void refuse(Viewer *viewer, const json_t *command, Finding *finding)
{
    g_autoptr(json_t) message = json_pack("{sO? sb so}", "id", json_object_get(command, "id"), "ok", false,
                                          "finding", finding_to_json(finding));
    channel_queue(&viewer->channel, message);
    finding_free(finding);
}

/* The status as this viewer is to see it. */
static json_t *status_for(Server *server, const Viewer *viewer, json_t *status)
{
    Finding *difference = dispatcher_difference(server->dispatcher, viewer->caller);
    json_t *own = difference ? json_deep_copy(status) : json_incref(status);
    status_add_finding(own, difference);
    return own;
}

/* Out of the command, which the engine may save. */
static void take_caller(Viewer *viewer, json_t *command)
{
    json_t *caller = json_object_get(command, "caller");
    if (!caller)
        return;
    json_decref(viewer->caller);
    viewer->caller = json_incref(caller);
    json_object_del(command, "caller");
}

static void obey(Server *server, Viewer *viewer, json_t *command)
{
    take_caller(viewer, command);
    const char *name = member_text(command, "command");
    if (!name || !json_is_integer(json_object_get(command, "id"))) {
        refuse(viewer, command,
               finding_new("usage", _("A request is one line of JSON with a numeric id and a command.")));
        return;
    }
    int64_t id = member_int(command, "id", 0);
    Stop *stop = viewer_open_request(viewer, id);
    if (!stop) {
        refuse(viewer, command,
               finding_new("too-many-requests",
                           _("Too many commands are under way. Try again when one has ended.")));
    } else if (g_str_equal(name, "watch")) {
        viewer_reply(viewer, id, json_pack("{sb s{}}", "ok", true, "result"));
        watch(server, viewer, member_int(command, "interval_ms", 1000));
    } else if (g_str_equal(name, "status")) {
        g_autoptr(json_t) status = engine_status(server->engine);
        viewer_reply(viewer, id,
                     json_pack("{sb so}", "ok", true, "result", status_for(server, viewer, status)));
    } else if (g_str_equal(name, "cancel")) {
        viewer_cancel(viewer, member_int(command, "request", id));
        viewer_reply(viewer, id, json_pack("{sb s{}}", "ok", true, "result"));
    } else {
        ReturnAddress *address = g_new(ReturnAddress, 1);
        *address = (ReturnAddress){ server->mailbox, viewer->number, id, command_changes_status(name) };
        dispatch(server->dispatcher, request_new(command, stop, post_reply, address), viewer->caller);
    }
}

/* Returns when the next status is due. Viewers that are due together share one. */
static int64_t speak(Server *server)
{
    g_autoptr(json_t) status = NULL;
    int64_t now = g_get_monotonic_time(), next = G_MAXINT64;
    for (guint i = 0; i < server->viewers->len; i++) {
        Viewer *viewer = server->viewers->pdata[i];
        viewer_flush(viewer);
        if (viewer_status_due(viewer) <= now) {
            if (!status)
                status = engine_status(server->engine);
            g_autoptr(json_t) own = status_for(server, viewer, status);
            viewer_send_status(viewer, own);
            viewer_flush(viewer);
        }
        next = MIN(next, viewer_status_due(viewer));
    }
    return next;
}

/* One command a turn, so that each answer is counted against the viewer's backlog before the next is made.
 * Returns whether more may be waiting. */
static bool listen_to_viewers(Server *server)
{
    bool heard = false;
    for (guint i = server->viewers->len; i-- > 0;) {
        Viewer *viewer = server->viewers->pdata[i];
        g_autoptr(json_t) command = NULL;
        if (viewer_take_command(viewer, &command)) {
            obey(server, viewer, command);
            heard = true;
        } else if (viewer->channel.ended) {
            g_ptr_array_remove_index(server->viewers, i);
        }
    }
    return heard;
}

static int milliseconds_until(int64_t deadline)
{
    int64_t left = deadline - g_get_monotonic_time();
    return left <= 0 ? 0 : (int)MIN(left / 1000 + 1, G_MAXINT);
}

void server_serve(Server *server, Listener *listener, int64_t deadline)
{
    int64_t status_due = speak(server);
    bool busy = listen_to_viewers(server);

    struct pollfd fds[MAX_VIEWERS + FOLDER_COUNT + 1];
    guint viewers = server->viewers->len, count = 0;
    for (guint i = 0; i < viewers; i++) {
        const Viewer *viewer = server->viewers->pdata[i];
        fds[count++] = (struct pollfd){ .fd = viewer->channel.fd, .events = viewer_poll_events(viewer) };
    }
    for (Folder folder = 0; folder < FOLDER_COUNT; folder++)
        fds[count++] = (struct pollfd){ .fd = listener_fd(listener, folder), .events = POLLIN };
    fds[count++] = (struct pollfd){ .fd = mailbox_fd(server->mailbox), .events = POLLIN };
    if (poll(fds, count, busy ? 0 : milliseconds_until(MIN(deadline, status_due))) <= 0)
        return;

    for (guint i = 0; i < viewers; i++)
        if (fds[i].revents & ~POLLOUT)
            channel_receive(&((Viewer *)server->viewers->pdata[i])->channel);
    for (Folder folder = 0; folder < FOLDER_COUNT; folder++) {
        int socket = fds[viewers + folder].revents ? listener_accept(listener, folder) : -1;
        if (socket >= 0)
            server_admit(server, socket, false);
    }
}

void server_stop(Server *server)
{
    for (guint i = 0; i < server->viewers->len; i++)
        viewer_cancel_all(server->viewers->pdata[i]);
    g_clear_pointer(&server->dispatcher, dispatcher_free);
    server->engine = NULL;
}

void server_finish(Server *server, json_t *status)
{
    int64_t deadline = g_get_monotonic_time() + FAREWELL_MS * G_TIME_SPAN_MILLISECOND;
    for (guint i = 0; i < server->viewers->len; i++) {
        Viewer *viewer = server->viewers->pdata[i];
        if (viewer->interval > 0)
            viewer_send_status(viewer, status);
        struct pollfd writable = { .fd = viewer->channel.fd, .events = POLLOUT };
        do
            channel_send(&viewer->channel);
        while (viewer->channel.unsent->len && poll(&writable, 1, milliseconds_until(deadline)) > 0);
    }
    g_ptr_array_unref(server->viewers);
    g_queue_clear_full(&server->recent, (GDestroyNotify)json_decref);
    g_free(server);
}
