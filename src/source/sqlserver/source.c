/* The connection of source.h. */
#include "source/sqlserver/ct/status.h"

void source_library_init(void)
{
    tds_init();
}

Source *source_connect(const Endpoint *endpoint, const char *purpose, Cancel *cancel, Finding **why)
{
    FeedHead clock;
    g_autoptr(Source) source = tds_connect(endpoint, purpose, cancel, why);
    bool ready =
        source && ct_read_clock(source, &clock, why) && (!clock.consistent || tds_use_snapshots(source, why));
    return ready ? g_steal_pointer(&source) : NULL;
}

void source_close(Source *source)
{
    tds_close(source);
}

bool source_alive(const Source *source)
{
    return source && tds_alive(source);
}

void source_set_timeout(Source *source, int seconds)
{
    tds_set_timeout(source, seconds);
}

bool source_set_lock_wait(Source *source, LockWait wait, Finding **why)
{
    static const char *const statements[] = { "SET LOCK_TIMEOUT 5000", "SET LOCK_TIMEOUT 1000",
                                              "SET LOCK_TIMEOUT 0" };
    return tds_execute(source, statements[wait], why);
}
