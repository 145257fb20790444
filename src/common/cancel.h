/* Lets one thread end another's waiting, on a server or on the clock. Any thread may call. */
#ifndef CTSYNC_COMMON_CANCEL_H
#define CTSYNC_COMMON_CANCEL_H
#include "common/finding.h"

#define SECONDS(n) ((int64_t)(n)*G_USEC_PER_SEC)
#define MILLISECONDS(n) ((int64_t)(n)*1000)

static inline int64_t unix_now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

/* How long a statement waits for a lock: some seconds, one second, or as little as the server allows. */
typedef enum { WAIT_USUAL, WAIT_BRIEF, WAIT_LEAST } LockWait;

typedef struct Cancel Cancel;
typedef void (*CancelFunc)(void *data);

Cancel *cancel_new(void);
Cancel *cancel_ref(Cancel *cancel); /* accepts NULL */
void cancel_unref(Cancel *cancel);  /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cancel, cancel_unref)

void cancel_request(Cancel *cancel);

/* These all accept NULL, which is never cancelled. */
bool cancel_requested(Cancel *cancel);
bool cancel_check(Cancel *cancel, Finding **why); /* fails with FINDING_CANCELLED once it is requested */
bool cancel_sleep(Cancel *cancel, int64_t microseconds); /* false when cut short */
/* Calls func on the request, or now. It must not block, and is not running once cancel_unwatch returns. */
void cancel_watch(Cancel *cancel, CancelFunc func, void *data);
void cancel_unwatch(Cancel *cancel, void *data);
#endif
