/* Reads information_schema, in a few queries however many tables there are. */
#ifndef CTSYNC_TARGET_MYSQL_CATALOG_H
#define CTSYNC_TARGET_MYSQL_CATALOG_H
#include "target/mysql/server.h"

GPtrArray *catalog_describe(Target *target, const char *const *names, size_t count, Finding **why);
bool catalog_count_up_to(Target *target, const char *table, int64_t most, int64_t *count, Finding **why);
#endif
