/* Names that MySQL can store, derived from the source's so that they come out the same every time. */
#ifndef CTSYNC_TARGET_MYSQL_NAMING_H
#define CTSYNC_TARGET_MYSQL_NAMING_H
#include <glib.h>
#include <stdbool.h>

bool name_fits_column(const char *name); /* or an index */
bool name_fits_table(const char *name);
char *name_for_column(const char *wanted);
char *name_for_table(const char *wanted);

char *name_folded(const char *name); /* equal for column names that MySQL calls equal */
bool names_equal(const char *a, const char *b);

/* The column or index names of one table. It starts with those that the server keeps for itself. */
typedef GHashTable NameSet;
NameSet *name_set_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameSet, g_hash_table_unref)

bool name_set_add(NameSet *names, const char *name); /* false when it is taken */

/* Takes the wanted name, or else one that ends in a hash of it. */
char *name_set_claim(NameSet *names, const char *wanted);
#endif
