/* The _ctsync_* tables and the named locks. As in TargetClass. */
#ifndef CTSYNC_TARGET_MYSQL_STATE_H
#define CTSYNC_TARGET_MYSQL_STATE_H
#include "target/mysql/server.h"

bool state_lock(Target *target, const char *name, LockAction action, int64_t *holder, Finding **why);
bool state_prepare(Target *target, bool upgrade, Finding **why);
Rows *state_read(Target *target, StateTable table, const char *const *columns, const StateCell *where,
                 Finding **why);
bool state_write(Target *target, StateTable table, StateChange change, const StateCell *where,
                 const StateCell *values, Finding **why);
bool state_raise_epoch(Target *target, const char *pipeline, int64_t step, int64_t *epoch, Finding **why);
char *state_release_claim(const char *table);
#endif
