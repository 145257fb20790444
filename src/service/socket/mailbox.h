/* Carries JSON messages to one thread from any other, and never makes the sender wait. */
#ifndef CTSYNC_SERVICE_SOCKET_MAILBOX_H
#define CTSYNC_SERVICE_SOCKET_MAILBOX_H
#include "protocol/event.h"
#include "protocol/status.h"

typedef struct Mailbox Mailbox;

Mailbox *mailbox_new(void);
void mailbox_free(Mailbox *mailbox);

/* Takes the message. A {status} replaces an unread one; a full mailbox drops {event} and {progress}. */
void mailbox_post(Mailbox *mailbox, json_t *message);

/* Posts an {event} about the whole pipeline. */
void mailbox_announce(Mailbox *mailbox, Level level, const char *format, ...) G_GNUC_PRINTF(3, 4);

json_t *mailbox_take(Mailbox *mailbox); /* NULL when empty */
int mailbox_fd(const Mailbox *mailbox); /* readable while there is a message */

json_t *event_message(const Event *event); /* an {event} */

/* Each is NULL for any other message. */
Event *message_event(const json_t *message);
PipelineStatus *message_status(const json_t *message);
#endif
