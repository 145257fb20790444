/* MySQL and MariaDB as a target. */
#ifndef CTSYNC_TARGET_MYSQL_CLASS_H
#define CTSYNC_TARGET_MYSQL_CLASS_H
#include "target/target.h"

extern const TargetClass mysql_target;
#endif
