#include "service/socket/server.h"

#include "common/text.h"
#include "service/socket/dispatch.h"
#include "service/socket/peer.h"

#include <glib/gi18n.h>
#include <poll.h>
#include <unistd.h>

enum { RECENT_EVENTS = 500, MAX_PEERS = 128, EVENT_STATUS_MS = 500, FAREWELL_MS = 1000 };

struct Server {
    Pipeline *pipeline;
    Mailbox *mailbox;
    Dispatcher *dispatcher;
    GPtrArray *peers;
    int64_t last_number;
    GQueue recent;
};

/* Names the peer by number, since it may be gone before the answer comes. */
typedef struct {
    Mailbox *mailbox;
    int64_t peer, id;
    bool acts;
} ReturnAddress;

Server *server_new(Pipeline *pipeline, Mailbox *mailbox)
{
    Server *server = g_new0(Server, 1);
    server->pipeline = pipeline;
    server->mailbox = mailbox;
    server->dispatcher = dispatcher_new(pipeline, mailbox);
    server->peers = g_ptr_array_new_with_free_func((GDestroyNotify)peer_free);
    return server;
}

void server_admit(Server *server, int socket, bool watching)
{
    if (server->peers->len >= MAX_PEERS) {
        close(socket);
        return;
    }
    Peer *peer = peer_new(++server->last_number, socket);
    peer->watching = watching;
    g_ptr_array_add(server->peers, peer);
}

static void post_reply(json_t *reply, void *data)
{
    ReturnAddress *address = data;
    bool last = json_object_get(reply, "ok");
    /* A copy, since the replying thread may still hold a reference to a part of it. */
    json_t *message =
        json_pack("{so sI sI sb}", "reply", json_deep_copy(reply), "peer", (json_int_t)address->peer, "id",
                  (json_int_t)address->id, "acted", last && address->acts);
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
    for (guint i = 0; i < server->peers->len; i++) {
        Peer *peer = server->peers->pdata[i];
        if (peer->number == member_int(message, "peer", 0))
            peer_reply(peer, member_int(message, "id", 0), json_incref(json_object_get(message, "reply")));
        if (acted)
            peer->status_due = 0;
    }
    return acted;
}

void server_broadcast(Server *server, json_t *event)
{
    g_queue_push_tail(&server->recent, json_incref(event));
    if (server->recent.length > RECENT_EVENTS)
        json_decref(g_queue_pop_head(&server->recent));
    int64_t soon = g_get_monotonic_time() + EVENT_STATUS_MS * G_TIME_SPAN_MILLISECOND;
    for (guint i = 0; i < server->peers->len; i++) {
        Peer *peer = server->peers->pdata[i];
        peer_send_event(peer, event);
        peer->status_due = MIN(peer->status_due, soon);
    }
}

static void watch(Server *server, Peer *peer, int64_t interval_ms)
{
    peer->interval = interval_ms > 0 ? CLAMP(interval_ms, 50, 3600000) * G_TIME_SPAN_MILLISECOND : 0;
    peer->status_due = 0;
    if (peer->watching)
        return;
    peer->watching = true;
    for (GList *event = server->recent.head; event; event = event->next)
        peer_send_event(peer, event->data);
}

static void refuse(Peer *peer, const json_t *message, Finding *finding)
{
    g_autoptr(json_t) reply = json_pack("{sO? sb so}", "id", json_object_get(message, "id"), "ok", false,
                                        "finding", finding_to_json(finding));
    channel_queue(&peer->channel, reply);
    finding_free(finding);
}

static void succeed(Peer *peer, int64_t id, json_t *result)
{
    peer_reply(peer, id, json_pack("{sb so}", "ok", true, "result", result));
}

/* The status as this peer is to see it. */
static json_t *status_for(Server *server, const Peer *peer, const PipelineStatus *status)
{
    Finding *difference = dispatcher_difference(server->dispatcher, peer->caller);
    if (!difference)
        return struct_to_json(&status_codec, status);
    g_autoptr(PipelineStatus) own = struct_copy(&status_codec, status);
    status_add_finding(own, difference);
    return struct_to_json(&status_codec, own);
}

static Command *read_command(const json_t *message, Finding **why)
{
    const char *name = member_text(message, "command");
    if (!name || !json_is_integer(json_object_get(message, "id"))) {
        *why =
            finding_new(FINDING_USAGE, _("A request is one line of JSON with a numeric id and a command."));
        return NULL;
    }
    bool known = text_choice(command_names, name, COMMAND_NONE) != COMMAND_NONE;
    Command *command = known ? struct_from_json(&command_codec, message) : NULL;
    if (!command)
        *why = finding_new(FINDING_USAGE,
                           known ? _("An argument of the command \"%s\" has a wrong type or value.")
                                 : _("The running pipeline has no command \"%s\"."),
                           name);
    return command;
}

static void obey(Server *server, Peer *peer, const json_t *message)
{
    if (json_object_get(message, "caller")) {
        json_decref(peer->caller);
        peer->caller = json_incref(json_object_get(message, "caller"));
    }
    Finding *why = NULL;
    g_autoptr(Command) command = read_command(message, &why);
    int64_t id = member_int(message, "id", 0);
    Cancel *cancel = command ? peer_open_request(peer, id) : NULL;
    if (!cancel) {
        refuse(peer, message, why ? why : too_many_requests());
    } else if (command->kind == COMMAND_WATCH) {
        succeed(peer, id, json_object());
        watch(server, peer, command->interval_ms);
    } else if (command->kind == COMMAND_STATUS) {
        g_autoptr(PipelineStatus) status = pipeline_status(server->pipeline);
        succeed(peer, id, status_for(server, peer, status));
    } else if (command->kind == COMMAND_CANCEL) {
        peer_cancel(peer, command->request);
        succeed(peer, id, json_object());
    } else {
        ReturnAddress *address = g_new(ReturnAddress, 1);
        *address =
            (ReturnAddress){ server->mailbox, peer->number, id, command_has(command->kind, COMMAND_ACTS) };
        dispatch(server->dispatcher, request_new(command, cancel, post_reply, address), peer->caller);
    }
}

/* Returns when the next status is due. Peers that are due together share one. */
static int64_t speak(Server *server)
{
    g_autoptr(PipelineStatus) status = NULL;
    int64_t now = g_get_monotonic_time(), next = G_MAXINT64;
    for (guint i = 0; i < server->peers->len; i++) {
        Peer *peer = server->peers->pdata[i];
        peer_flush(peer);
        if (peer_status_due(peer) <= now) {
            if (!status)
                status = pipeline_status(server->pipeline);
            peer_send_status(peer, status_for(server, peer, status));
            peer_flush(peer);
        }
        next = MIN(next, peer_status_due(peer));
    }
    return next;
}

/* One command a turn, so that each answer is counted against the peer's backlog before the next is made.
 * Returns whether more may be waiting. */
static bool listen_to_peers(Server *server)
{
    bool heard = false;
    for (guint i = server->peers->len; i-- > 0;) {
        Peer *peer = server->peers->pdata[i];
        g_autoptr(json_t) command = NULL;
        if (peer_take_command(peer, &command)) {
            obey(server, peer, command);
            heard = true;
        } else if (peer->channel.ended) {
            g_ptr_array_remove_index(server->peers, i);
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
    bool busy = listen_to_peers(server);

    struct pollfd fds[MAX_PEERS + FOLDER_COUNT + 1];
    guint peers = server->peers->len, count = 0;
    for (guint i = 0; i < peers; i++) {
        const Peer *peer = server->peers->pdata[i];
        fds[count++] = (struct pollfd){ .fd = peer->channel.fd, .events = peer_poll_events(peer) };
    }
    for (Folder folder = 0; folder < FOLDER_COUNT; folder++)
        fds[count++] = (struct pollfd){ .fd = listener_fd(listener, folder), .events = POLLIN };
    fds[count++] = (struct pollfd){ .fd = mailbox_fd(server->mailbox), .events = POLLIN };
    if (poll(fds, count, busy ? 0 : milliseconds_until(MIN(deadline, status_due))) <= 0)
        return;

    for (guint i = 0; i < peers; i++)
        if (fds[i].revents & ~POLLOUT)
            channel_receive(&((Peer *)server->peers->pdata[i])->channel);
    for (Folder folder = 0; folder < FOLDER_COUNT; folder++) {
        int socket = fds[peers + folder].revents ? listener_accept(listener, folder) : -1;
        if (socket >= 0)
            server_admit(server, socket, false);
    }
}

void server_stop(Server *server)
{
    for (guint i = 0; i < server->peers->len; i++)
        peer_cancel_all(server->peers->pdata[i]);
    g_clear_pointer(&server->dispatcher, dispatcher_free);
    server->pipeline = NULL;
}

void server_finish(Server *server, const PipelineStatus *status)
{
    int64_t deadline = g_get_monotonic_time() + FAREWELL_MS * G_TIME_SPAN_MILLISECOND;
    for (guint i = 0; i < server->peers->len; i++) {
        Peer *peer = server->peers->pdata[i];
        if (peer->interval > 0)
            peer_send_status(peer, struct_to_json(&status_codec, status));
        struct pollfd writable = { .fd = peer->channel.fd, .events = POLLOUT };
        do
            channel_send(&peer->channel);
        while (peer->channel.unsent->len && poll(&writable, 1, milliseconds_until(deadline)) > 0);
    }
    g_ptr_array_unref(server->peers);
    g_queue_clear_full(&server->recent, (GDestroyNotify)json_decref);
    g_free(server);
}
