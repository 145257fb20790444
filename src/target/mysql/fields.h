/* Gives a mapping its MySQL columns: their names, types and companions, and a key that InnoDB can index. */
#ifndef CTSYNC_TARGET_MYSQL_FIELDS_H
#define CTSYNC_TARGET_MYSQL_FIELDS_H
#include "target/dialect.h"

bool fields_map(const TargetInfo *server, Mapping *mapping, Finding **why);
#endif
