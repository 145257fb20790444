/* Lets one thread end another's waiting, on a server or on the clock. Any thread may call. */
#ifndef CTSYNC_MODEL_STOP_H
#define CTSYNC_MODEL_STOP_H
#include "model/finding.h"

typedef struct Stop Stop;
typedef void (*StopFunc)(void *data);

Stop *stop_new(void);
Stop *stop_ref(Stop *stop);  /* accepts NULL */
void stop_unref(Stop *stop); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stop, stop_unref)

void stop_raise(Stop *stop);

/* These all accept a NULL stop, which is never raised. */
bool stop_raised(Stop *stop);
bool stop_check(Stop *stop, Finding **why);        /* fails with the id "cancelled" once raised */
bool stop_sleep(Stop *stop, int64_t microseconds); /* false when cut short */
void stop_watch(Stop *stop, StopFunc func,
                void *data);               /* calls func on raising, or now; func must not block */
void stop_unwatch(Stop *stop, void *data); /* func is not running once this returns */
#endif
