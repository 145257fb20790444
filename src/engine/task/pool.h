/* The connections to one server that tasks share, never more than a limit. Any thread may call.
 * Where the server refuses one more, the pool makes do with fewer for a while. */
#ifndef CTSYNC_ENGINE_TASK_POOL_H
#define CTSYNC_ENGINE_TASK_POOL_H
#include "source/source.h"
#include "target/target.h"

typedef struct Pool Pool;
typedef enum { POOL_OF_SOURCES, POOL_OF_TARGETS } PoolKind;

Pool *pool_new(PoolKind kind, const Endpoint *endpoint, int limit);
void pool_free(Pool *pool);  /* every loan must be back */
void pool_flush(Pool *pool); /* closes the idle ones, which may be dead or have old rights */

/* Begins as { 0 }, and is given back when it goes out of scope. */
typedef struct {
    Pool *pool;
    Source *source;
    Target *target; /* instead, from a pool of targets */
    Cancel *own, *borrower;
    int64_t returned_at;
    LockWait lock_wait;
} Loan;

/* Waits for a free one. A request to cancel cuts it for as long as it is on loan. */
bool pool_take(Pool *pool, Cancel *cancel, Loan *loan, Finding **why);
bool loan_set_lock_wait(Loan *loan, LockWait wait, Finding **why);
void loan_return(Loan *loan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loan, loan_return)
#endif
