#include "service/socket/server.h"

#include "common/text.h"
#include "service/socket/channel.h"
#include "service/socket/dispatch.h"

#include <glib/gi18n.h>
#include <poll.h>
#include <unistd.h>

enum { RECENT_EVENTS = 500, MAX_PEERS = 128, EVENT_STATUS_MS = 500, CLOSING_MS = 1000 };
enum { MAX_BACKLOG = 4 << 20, MAX_COMMAND = 8 << 20, MAX_OPEN_REQUESTS = 256 }; /* of one peer */

typedef struct {
    int64_t number;
    Channel channel;
    GHashTable *requests; /* id -> Cancel, of those not yet answered */
    json_t *caller;       /* the file that its commands are given with, or NULL */
    bool watching, missed_events;
    int64_t interval;   /* microseconds between statuses; 0 sends none */
    int64_t status_due; /* monotonic */
} Peer;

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

static void cancel_requests(Peer *peer)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, peer->requests);
    for (void *cancel; g_hash_table_iter_next(&each, NULL, &cancel);)
        cancel_request(cancel);
}

static void peer_free(Peer *peer)
{
    cancel_requests(peer);
    g_hash_table_unref(peer->requests);
    channel_close(&peer->channel);
    json_decref(peer->caller);
    g_free(peer);
}

/* Such a peer gets only final answers, and its commands wait, which bounds what is kept for it. */
static bool is_behind(const Peer *peer)
{
    return peer->channel.unsent->len > MAX_BACKLOG;
}

static void send_event(Peer *peer, json_t *message)
{
    if (is_behind(peer))
        peer->missed_events = true;
    else
        channel_queue(&peer->channel, json_incref(message));
}

Server *server_new(Pipeline *pipeline, Mailbox *mailbox)
{
    Server server = { pipeline, mailbox, dispatcher_new(pipeline, mailbox),
                      .peers = g_ptr_array_new_with_free_func((GDestroyNotify)peer_free) };
    return g_memdup2(&server, sizeof server);
}

void server_admit(Server *server, int socket, bool watching)
{
    if (server->peers->len >= MAX_PEERS) {
        close(socket);
        return;
    }
    Peer peer = { ++server->last_number, channel_open(socket), .watching = watching };
    peer.requests = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)cancel_unref);
    g_ptr_array_add(server->peers, g_memdup2(&peer, sizeof peer));
}

static void post_reply(json_t *reply, void *data)
{
    ReturnAddress *address = data;
    bool last = json_object_get(reply, "ok");
    /* A copy, since the replying thread may still hold a reference to a part of it. */
    json_t *copy = json_deep_copy(reply);
    json_object_set_new(copy, "id", json_integer(address->id));
    json_t *message = json_pack("{so sI sb}", "reply", copy, "peer", (json_int_t)address->peer, "acted",
                                last && address->acts);
    json_decref(reply);
    if (!last)
        json_object_set_new(message, "progress", json_true());
    mailbox_post(address->mailbox, message);
    if (last)
        g_free(address);
}

bool server_route(Server *server, const json_t *message)
{
    json_t *reply = json_object_get(message, "reply");
    bool last = json_object_get(reply, "ok"), acted = member_flag(message, "acted");
    int64_t id = member_int(reply, "id", 0);
    FOR_EACH(Peer *, peer, server->peers) {
        bool addressed = peer->number == member_int(message, "peer", 0);
        if (addressed && (last || !is_behind(peer)))
            channel_queue(&peer->channel, json_incref(reply));
        if (addressed && last)
            g_hash_table_remove(peer->requests, &id);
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
    FOR_EACH(Peer *, peer, server->peers) {
        if (peer->watching)
            send_event(peer, event);
        peer->status_due = MIN(peer->status_due, soon);
    }
}

static void watch(Server *server, Peer *peer, int64_t interval_ms)
{
    peer->interval = interval_ms > 0 ? CLAMP(interval_ms, 50, 3600000) * G_TIME_SPAN_MILLISECOND : 0;
    peer->status_due = 0;
    for (GList *event = server->recent.head; event && !peer->watching; event = event->next)
        send_event(peer, event->data);
    peer->watching = true;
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

/* NULL for a message that is no command, or when its id is in use or too many are open. */
static Command *read_command(const Peer *peer, const json_t *message, Finding **why)
{
    const char *name = member_text(message, "command");
    int64_t id = member_int(message, "id", 0);
    g_autoptr(Command) command = struct_from_json(&command_codec, message);
    if (!name || !json_is_integer(json_object_get(message, "id")))
        *why =
            finding_new(FINDING_USAGE, _("A request is one line of JSON with a numeric id and a command."));
    else if (text_choice(command_names, name, COMMAND_NONE) == COMMAND_NONE)
        *why = finding_new(FINDING_USAGE, _("The running pipeline has no command \"%s\"."), name);
    else if (!command)
        *why = finding_new(FINDING_USAGE, _("An argument of the command \"%s\" has a wrong type or value."),
                           name);
    else if (g_hash_table_contains(peer->requests, &id) ||
             g_hash_table_size(peer->requests) >= MAX_OPEN_REQUESTS)
        *why = too_many_requests();
    return *why ? NULL : g_steal_pointer(&command);
}

static void succeed(Peer *peer, int64_t id, json_t *result)
{
    channel_queue(&peer->channel,
                  json_pack("{sb so sI}", "ok", true, "result", result, "id", (json_int_t)id));
}

static void handle_message(Server *server, Peer *peer, const json_t *message)
{
    if (json_object_get(message, "caller")) {
        json_decref(peer->caller);
        peer->caller = json_incref(json_object_get(message, "caller"));
    }
    g_autoptr(Finding) why = NULL;
    g_autoptr(Command) command = read_command(peer, message, &why);
    int64_t id = member_int(message, "id", 0);
    if (!command) {
        channel_queue(&peer->channel, json_pack("{sO? sb so}", "id", json_object_get(message, "id"), "ok",
                                                false, "finding", finding_to_json(why)));
    } else if (command->kind == COMMAND_WATCH) {
        succeed(peer, id, json_object());
        watch(server, peer, command->interval_ms);
    } else if (command->kind == COMMAND_STATUS) {
        g_autoptr(PipelineStatus) status = pipeline_status(server->pipeline);
        succeed(peer, id, status_for(server, peer, status));
    } else if (command->kind == COMMAND_CANCEL) {
        Cancel *cancel = g_hash_table_lookup(peer->requests, &command->request);
        if (cancel)
            cancel_request(cancel);
        succeed(peer, id, json_object());
    } else {
        ReturnAddress address = { server->mailbox, peer->number, id,
                                  command_has(command->kind, COMMAND_ACTS) };
        Request *request = request_new(command, NULL, post_reply, g_memdup2(&address, sizeof address));
        g_hash_table_insert(peer->requests, g_memdup2(&id, sizeof id), cancel_ref(request->cancel));
        dispatch(server->dispatcher, request, peer->caller);
    }
}

static void flush(Peer *peer)
{
    channel_send(&peer->channel);
    if (!peer->missed_events || is_behind(peer))
        return;
    peer->missed_events = false;
    char *notice = _("Some events were read too late; the log file has them all.");
    channel_queue(&peer->channel, event_message(&(Event){ time(NULL), LEVEL_WARN, .text = notice }));
}

/* Never while anything is unsent, so that no status waits in a queue. */
static int64_t next_status_at(const Peer *peer)
{
    return peer->interval > 0 && peer->channel.unsent->len == 0 ? peer->status_due : G_MAXINT64;
}

/* Returns when the next status is due. Peers that are due together share one. */
static int64_t write_to_peers(Server *server)
{
    g_autoptr(PipelineStatus) status = NULL;
    int64_t now = g_get_monotonic_time(), next = G_MAXINT64;
    FOR_EACH(Peer *, peer, server->peers) {
        flush(peer);
        if (next_status_at(peer) <= now) {
            if (!status)
                status = pipeline_status(server->pipeline);
            channel_queue(&peer->channel, json_pack("{so}", "status", status_for(server, peer, status)));
            peer->status_due = g_get_monotonic_time() + peer->interval;
            flush(peer);
        }
        next = MIN(next, next_status_at(peer));
    }
    return next;
}

/* One command a turn, so that each answer is counted against the peer's backlog before the next is made.
 * Returns whether more may be waiting. */
static bool read_from_peers(Server *server)
{
    bool heard = false;
    for (guint i = server->peers->len; i-- > 0;) {
        Peer *peer = server->peers->pdata[i];
        g_autoptr(json_t) command = NULL;
        if (!is_behind(peer) && channel_take(&peer->channel, &command)) {
            handle_message(server, peer, command);
            heard = true;
        } else if (peer->channel.ended || (!is_behind(peer) && peer->channel.received->len > MAX_COMMAND)) {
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
    int64_t status_due = write_to_peers(server);
    bool busy = read_from_peers(server);

    struct pollfd fds[MAX_PEERS + FOLDER_COUNT + 1];
    guint peers = server->peers->len, count = 0;
    FOR_EACH(const Peer *, peer, server->peers) {
        int events = (is_behind(peer) ? 0 : POLLIN) | (peer->channel.unsent->len ? POLLOUT : 0);
        fds[count++] = (struct pollfd){ .fd = peer->channel.fd, .events = (short)events };
    }
    for (Folder folder = 0; folder < FOLDER_COUNT; folder++)
        fds[count++] = (struct pollfd){ .fd = listener->places[folder].fd, .events = POLLIN };
    fds[count++] = (struct pollfd){ .fd = mailbox_fd(server->mailbox), .events = POLLIN };
    if (poll(fds, count, busy ? 0 : milliseconds_until(MIN(deadline, status_due))) <= 0)
        return;

    FOR_EACH(Peer *, peer, server->peers)
        if (fds[peer_at].revents & ~POLLOUT)
            channel_receive(&peer->channel);
    for (Folder folder = 0; folder < FOLDER_COUNT; folder++) {
        int socket = fds[peers + folder].revents ? listener_accept(listener, folder) : -1;
        if (socket >= 0)
            server_admit(server, socket, false);
    }
}

void server_stop(Server *server)
{
    FOR_EACH(Peer *, peer, server->peers)
        cancel_requests(peer);
    g_clear_pointer(&server->dispatcher, dispatcher_free);
    server->pipeline = NULL;
}

void server_finish(Server *server, const PipelineStatus *status)
{
    int64_t deadline = g_get_monotonic_time() + CLOSING_MS * G_TIME_SPAN_MILLISECOND;
    FOR_EACH(Peer *, peer, server->peers) {
        if (peer->interval > 0)
            channel_queue(&peer->channel, json_pack("{so}", "status", struct_to_json(&status_codec, status)));
        struct pollfd writable = { .fd = peer->channel.fd, .events = POLLOUT };
        do
            channel_send(&peer->channel);
        while (peer->channel.unsent->len && poll(&writable, 1, milliseconds_until(deadline)) > 0);
    }
    g_ptr_array_unref(server->peers);
    g_queue_clear_full(&server->recent, (GDestroyNotify)json_decref);
    g_free(server);
}
