/* Threads as fibers on one real thread, under a virtual clock. The seed decides which runs next, so a run can
 * be repeated. The caller of fibers_reset is a fiber too. Time passes only when all of them wait. */
#ifndef CTSYNC_TESTS_FIBERS_H
#define CTSYNC_TESTS_FIBERS_H
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define FOREVER G_MAXINT64

typedef struct Fiber Fiber;

void fibers_reset(uint32_t seed); /* abandons those that a failed test has left */
int64_t fibers_now(void);         /* in microseconds, like the monotonic clock */
uint32_t fibers_random(uint32_t bound);
size_t fibers_count(void);    /* those that have not ended, beside the first */
uint64_t fibers_digest(void); /* of every choice so far */

/* A new fiber belongs to its creator's process. The first one begins in process 0. */
Fiber *fiber_start(const char *name, GThreadFunc func, void *data);
void *fiber_join(Fiber *fiber);
void fiber_detach(Fiber *fiber);
int fiber_process(void);
void fiber_set_process(int process);
void fibers_freeze(int process, int64_t until);

/* A channel is any address. Waiting returns false when the time is up. */
bool fiber_wait(const void *channel, int64_t until);
void fiber_sleep(int64_t microseconds);
void fibers_wake(const void *channel);
void fibers_wake_one(const void *channel);

/* Sometimes lets another fiber run, unless this one holds something. Waiting with a hold is a failure. */
void fiber_preempt(void);
void fiber_hold(int change);

/* With CTSYNC_TRACE set, prints a line with the time and the fiber. */
extern bool fibers_tracing;
void fibers_trace(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Aborts, since a cmocka assertion cannot leave another stack. Any crash prints the seed. */
G_GNUC_NORETURN void fibers_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
#endif
