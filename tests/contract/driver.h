/* What an implementation supplies to run the contract suites. A function that cannot do its work ends the
 * program. */
#ifndef CTSYNC_TESTS_DRIVER_H
#define CTSYNC_TESTS_DRIVER_H
#include "config/config.h"

/* A pipeline whose two databases exist and are empty, with its passwords resolved. The libraries are ready
 * after it. */
Config *driver_start(int argc, char **argv);
void driver_stop(void);

/* The rest is for feed.c. Each call is a transaction of its own. */

/* dbo.TABLE (id int PRIMARY KEY, v bigint), readable by the pipeline's login. One of that name is dropped
 * first. */
void driver_create(const char *table, bool tracked);
void driver_insert(const char *table, int first, int last, int v);
void driver_update(const char *table, int first, int last, int v);
void driver_delete(const char *table, int first, int last);
void driver_truncate(const char *table);
void driver_expire(const char *table); /* all of its changes so far */
void driver_add_column(const char *table);
void driver_deadlock(const char *table); /* the next read of its changes is the victim */
#endif
