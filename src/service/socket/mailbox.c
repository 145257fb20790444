#include "service/socket/mailbox.h"

#include "common/lock.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MAX_UNREAD = 20000 };

struct Mailbox {
    GMutex lock;
    GQueue messages;
    GList *status; /* the unread one */
    int fd;
};

Mailbox *mailbox_new(void)
{
    Mailbox *mailbox = g_new0(Mailbox, 1);
    g_mutex_init(&mailbox->lock);
    mailbox->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (mailbox->fd < 0)
        g_error("eventfd: %s", g_strerror(errno));
    return mailbox;
}

void mailbox_free(Mailbox *mailbox)
{
    g_queue_clear_full(&mailbox->messages, (GDestroyNotify)json_decref);
    close(mailbox->fd);
    g_mutex_clear(&mailbox->lock);
    g_free(mailbox);
}

void mailbox_post(Mailbox *mailbox, json_t *message)
{
    bool is_status = json_object_get(message, "status");
    bool expendable = json_object_get(message, "event") || json_object_get(message, "progress");

    HOLDING(&mailbox->lock);
    if (expendable && mailbox->messages.length >= MAX_UNREAD) {
        json_decref(message);
        return;
    }
    if (g_queue_is_empty(&mailbox->messages))
        eventfd_write(mailbox->fd, 1);
    if (is_status && mailbox->status) {
        json_decref(mailbox->status->data);
        g_queue_delete_link(&mailbox->messages, mailbox->status);
    }
    g_queue_push_tail(&mailbox->messages, message);
    if (is_status)
        mailbox->status = mailbox->messages.tail;
}

json_t *event_message(const Event *event)
{
    return json_pack("{so}", "event", struct_to_json(&event_codec, event));
}

Event *message_event(const json_t *message)
{
    return struct_from_json(&event_codec, json_object_get(message, "event"));
}

PipelineStatus *message_status(const json_t *message)
{
    return struct_from_json(&status_codec, json_object_get(message, "status"));
}

void mailbox_announce(Mailbox *mailbox, Level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    mailbox_post(mailbox, event_message(&(Event){ time(NULL), level, .text = text }));
}

json_t *mailbox_take(Mailbox *mailbox)
{
    HOLDING(&mailbox->lock);
    if (mailbox->status == mailbox->messages.head)
        mailbox->status = NULL;
    json_t *message = g_queue_pop_head(&mailbox->messages);
    eventfd_t count;
    if (message && g_queue_is_empty(&mailbox->messages))
        eventfd_read(mailbox->fd, &count);
    return message;
}

int mailbox_fd(const Mailbox *mailbox)
{
    return mailbox->fd;
}
