/* Sends rows through LOAD DATA LOCAL, from memory. A load succeeds even while it skips rows and cuts values,
 * so only one without any warning counts; INSERT then has to settle the rest. */
#ifndef CTSYNC_TARGET_MYSQL_LOAD_DATA_H
#define CTSYNC_TARGET_MYSQL_LOAD_DATA_H
#include "target/mysql/column_map.h"

typedef struct Loader Loader;

/* NULL where the server forbids loading, or where a load could change a value without a warning.
 * With `replace`, rows take the place of those with the same key where that is sure to be safe. */
Loader *loader_new(Target *target, const ColumnMap *map, bool replace, int batch_rows);
void loader_free(Loader *loader); /* accepts NULL */

/* Sets *loaded to the number of leading rows that arrived exactly. */
bool loader_load(Loader *loader, const Rows *rows, size_t *loaded, Finding **why);
#endif
