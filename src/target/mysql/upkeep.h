/* Small jobs on the target that belong to no batch. */
#ifndef CTSYNC_TARGET_MYSQL_UPKEEP_H
#define CTSYNC_TARGET_MYSQL_UPKEEP_H
#include "db/mysql/connection.h"

/* Whether a new connection would get another packet size than this one has. */
bool upkeep_packet_changed(Target *target, bool *changed, Finding **why);
#endif
