/* The file that a command was given with. The name and the target alone lead to a process, which may have
 * been started with another file, or have read this one before an edit. */
#ifndef CTSYNC_SERVICE_CALLER_H
#define CTSYNC_SERVICE_CALLER_H
#include "common/finding.h"

/* `caller` and `running` are digests: see config/digest.h. */

/* NULL when their settings mean the same. Otherwise the warning "file-edited" or the error "other-file". */
Finding *caller_difference(const json_t *caller, const json_t *running);

/* Fails unless both name one file, by whatever path. */
bool caller_may_reload(const json_t *caller, const json_t *running, Finding **why);
#endif
