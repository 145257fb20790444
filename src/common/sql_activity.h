/* What this process's connections are doing, for the operator to see. Any thread may call. */
#ifndef CTSYNC_COMMON_SQL_ACTIVITY_H
#define CTSYNC_COMMON_SQL_ACTIVITY_H
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { SIDE_SOURCE, SIDE_TARGET } Side;
typedef struct Activity Activity;

Activity *activity_open(Side side, const char *purpose, int64_t session);
void activity_close(Activity *activity);
void activity_begin(Activity *activity, const char *sql); /* keeps the beginning only */
void activity_end(Activity *activity);
void activity_transaction(Activity *activity, bool open);

/* { connections: [{side, purpose, session, sql, running_ms, transaction_ms}],
 *   recent: [{time, side, purpose, sql, ms, repeats}],
 *   time: {source, target, waiting} as shares of the last ten seconds }
 * An idle connection has null for sql and running_ms. Recent statements come oldest first; repeats counts
 * from 1. */
json_t *activity_report(void);
#endif
