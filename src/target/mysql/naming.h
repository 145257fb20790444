/* Names that MySQL can store, derived from the source's so that they come out the same every time. */
#ifndef CTSYNC_TARGET_MYSQL_NAMING_H
#define CTSYNC_TARGET_MYSQL_NAMING_H
#include "target/dialect.h"

bool name_is_storable(const char *name);

/* As in Dialect. */
bool name_fits_column(const char *name); /* or an index */
bool name_fits_table(const char *name);
char *name_set_claim(NameSet *names, const char *wanted);
char *name_of_table(const TargetInfo *server, const EntityConfig *entity, const Table *table);
#endif
