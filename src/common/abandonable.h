/* Makes a call that cannot be interrupted, such as a name lookup or a login, one that can be walked away
 * from. */
#ifndef CTSYNC_COMMON_ABANDONABLE_H
#define CTSYNC_COMMON_ABANDONABLE_H
#include "common/cancel.h"

/* Runs work on a thread of its own, and waits for at most that many seconds or until stop is raised.
 * After true the caller has data back. After false the thread keeps it, and discards it when work returns. */
bool run_abandonable(void (*work)(void *data), void *data, GDestroyNotify discard, Cancel *cancel,
                     int seconds);

/* Whether any call was walked away from. Its thread may still be inside a library, whose exit handlers must
 * then not run. */
bool ever_abandoned_call(void);
#endif
