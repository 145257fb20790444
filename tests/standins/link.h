/* The network between a process and a stand-in. Each call takes a little time, and may meet a fault. */
#ifndef CTSYNC_TESTS_LINK_H
#define CTSYNC_TESTS_LINK_H
#include "common/cancel.h"
#include "config/config.h"
#include "tests/standins/faults.h"
#include "tests/standins/fibers.h"

/* How long a server keeps the session of a client that has fallen silent. */
#define SILENT_SESSION_LIFE SECONDS(15)

typedef enum { SIDE_SOURCE, SIDE_TARGET } Side;

typedef struct {
    Side side;
    int process;
    Cancel *cancel;
    int64_t usual_timeout, timeout, lock_timeout;
    bool broken, noticed; /* the client notices at its next call */
    int64_t ends_at;      /* when the server ends the session; FOREVER while the link is whole */
} Link;

extern int link_limits[2]; /* the most connections to each side; 0 is no limit */

void links_reset(void);
size_t links_count(Side side);
void links_break(Side side);
void process_kill(int process); /* its links break, and it gets no new one */
bool process_killed(int process);
/* As SIGSTOP would. The target drops its sessions if that lasts long enough. */
void process_freeze(int process, int64_t duration);

bool link_open(Link *link, Side side, const Endpoint *endpoint, Cancel *cancel, Finding **why);
void link_close(Link *link); /* also after link_open has failed */
void link_break(Link *link, int64_t lingers);

/* A request on its way to the server, and the reply on its way back. `table` may be NULL. */
bool link_send(Link *link, Call call, const char *table, Finding **why);
bool link_reply(Link *link, Call call, const char *table, Finding **why);
bool link_call(Link *link, Call call, const char *table,
               Finding **why); /* both, for a call without an effect */
/* Waits until then or until fibers_wake(link). It fails if the link breaks. */
bool link_wait(Link *link, int64_t until, Finding **why);
#endif
