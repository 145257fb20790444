/* A status in Prometheus's text format. */
#ifndef CTSYNC_CONTROL_METRICS_H
#define CTSYNC_CONTROL_METRICS_H
#include "model/finding.h"

char *metrics_text(const json_t *status); /* what is unknown is left out */
#endif
