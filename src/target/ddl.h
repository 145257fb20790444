/* The statements that make and change a target table. */
#ifndef CTSYNC_TARGET_DDL_H
#define CTSYNC_TARGET_DDL_H
#include "target/catalog.h"

char *ddl_create_table(const Mapping *mapping, const char *database, const Flavor *flavor);

/* One ALTER TABLE for those of the source's secondary indexes that the table lacks, all as non-unique
 * indexes; NULL when there are none. */
char *ddl_add_indexes(const Mapping *mapping, const TargetTable *table, const char *database);
#endif
