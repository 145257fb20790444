/* A writer that no socket leads to, on another host or of another user. It leaves a digest of its
 * settings in the target. These calls wait on the target. */
#ifndef CTSYNC_SERVICE_REMOTE_WRITER_H
#define CTSYNC_SERVICE_REMOTE_WRITER_H
#include "common/cancel.h"
#include "common/finding.h"
#include "config/config.h"

/* Sets *difference as caller_difference does, or to NULL without a writer. With `or_last`, the last writer
 * counts while none runs. */
bool writer_compare(const Config *config, bool or_last, Cancel *cancel, Finding **difference, Finding **why);

/* saved_status, with that finding first. */
json_t *writer_status(const Config *config, Cancel *cancel, Finding **why);
#endif
