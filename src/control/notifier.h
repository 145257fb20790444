/* Runs the alert command for one alert after another, on a thread of its own. */
#ifndef CTSYNC_CONTROL_NOTIFIER_H
#define CTSYNC_CONTROL_NOTIFIER_H
#include "config/config.h"
#include "control/mailbox.h"

typedef struct Notifier Notifier;

Notifier *notifier_new(Mailbox *events); /* a command that fails becomes an event */
void notifier_send(Notifier *notifier, Config *config, const json_t *alert);
void notifier_free(Notifier *notifier); /* gives what is unsent a few seconds */
#endif
