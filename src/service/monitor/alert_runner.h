/* Runs the alert command for one alert after another, on a thread of its own. */
#ifndef CTSYNC_SERVICE_MONITOR_ALERT_RUNNER_H
#define CTSYNC_SERVICE_MONITOR_ALERT_RUNNER_H
#include "config/config.h"
#include "service/socket/mailbox.h"

typedef struct AlertRunner AlertRunner;

AlertRunner *alert_runner_new(Mailbox *events); /* a command that fails becomes an event */
void alert_runner_send(AlertRunner *runner, Config *config, const json_t *alert);
void alert_runner_free(AlertRunner *runner); /* gives what is unsent a few seconds */
#endif
