/* The steps on the target: its database and user, and what the server allows. As in TargetClass. */
#ifndef CTSYNC_TARGET_MYSQL_SETUP_H
#define CTSYNC_TARGET_MYSQL_SETUP_H
#include "target/mysql/server.h"

GPtrArray *check_target(Target *target, const Config *config, Finding **why);
GPtrArray *check_target_account(Target *admin, const Config *config, Finding **why);
bool confirm_account(Target *admin, Target *own, const Endpoint *endpoint, Finding **why);
Finding *check_bulk_load(const TargetInfo *info);
#endif
