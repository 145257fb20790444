/* Name lookups and logins cannot be interrupted, so each runs on a thread that can be walked away from. */
#ifndef CTSYNC_DB_LOGIN_H
#define CTSYNC_DB_LOGIN_H
#include "common/cancel.h"
#include "config/config.h"

typedef struct {
    bool (*log_in)(void *connection, const char *purpose, Finding **why);
    GDestroyNotify close;
    Finding *(*explain_silence)(const Endpoint *endpoint, int seconds);
    int seconds;
} Login;

/* After a failure the connection is gone. */
bool login_run(const Login *login, void *connection, const Endpoint *endpoint, const char *purpose,
               Cancel *cancel, Finding **why);

/* Whether any was walked away from. Its thread may still be inside a library, whose exit handlers must then
 * not run. */
bool login_ever_abandoned(void);
#endif
