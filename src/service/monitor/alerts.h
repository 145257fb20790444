/* Decides from one status after another what is worth an alert: each cause once, and its end. */
#ifndef CTSYNC_SERVICE_MONITOR_ALERTS_H
#define CTSYNC_SERVICE_MONITOR_ALERTS_H
#include "common/finding.h"

/* Returns a list of {event: failure|lag|expiry|recovery, pipeline, time, id, text, entities, finding}.
 * `open` is an object, empty at first, in which the causes already reported are kept.
 * A lag_seconds of 0 ignores lag. */
json_t *alerts_review(json_t *open, const json_t *status, int lag_seconds);
#endif
