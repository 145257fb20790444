/* Makes a call that cannot be interrupted, such as a name lookup or a login, one that can be walked away
 * from. */
#ifndef CTSYNC_MODEL_ERRAND_H
#define CTSYNC_MODEL_ERRAND_H
#include "model/stop.h"

/* Runs work on a thread of its own, and waits for at most that many seconds or until stop is raised.
 * After true the caller has data back. After false the thread keeps it, and discards it when work returns. */
bool errand_run(void (*work)(void *data), void *data, GDestroyNotify discard, Stop *stop, int seconds);

/* Whether any call was walked away from. Its thread may still be inside a library, whose exit handlers must
 * then not run. */
bool errand_ever_abandoned(void);
#endif
