/* The source connections besides the engine's own, never more than a limit. Any thread may call. */
#ifndef CTSYNC_ENGINE_TASK_POOL_H
#define CTSYNC_ENGINE_TASK_POOL_H
#include "db/tds/connection.h"

typedef struct Pool Pool;

Pool *pool_new(const Endpoint *endpoint, int limit, Cancel *cancel); /* borrows both */
void pool_free(Pool *pool);                                          /* everything must be back */

Source *pool_take(Pool *pool, Finding **why); /* waits for a free one */
void pool_give(Pool *pool, Source *source);   /* accepts NULL */

/* Makes room for a connection that the caller opens itself, to bind it to another stop. */
bool pool_reserve(Pool *pool, Cancel *cancel, Finding **why);
void pool_release(Pool *pool);

void pool_trim(Pool *pool); /* closes the idle ones if none was used for a while */
#endif
