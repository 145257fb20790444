/* Sends rows as multi-row INSERT statements, and finds the row to blame when one is refused. */
#ifndef CTSYNC_TARGET_MYSQL_INSERT_H
#define CTSYNC_TARGET_MYSQL_INSERT_H
#include "target/mysql/column_map.h"

typedef struct Inserter Inserter;

/* The statements fill the first `columns` slots. Where those include the extra columns, rows have one more
 * cell after them, which is NULL when the extra columns are to take their defaults. */
Inserter *inserter_new(Target *target, const ColumnMap *map, size_t columns, int batch_rows);
void inserter_free(Inserter *inserter); /* accepts NULL */

/* Inserts the rows from `first` on, or overwrites those with the same key. */
bool inserter_upsert(Inserter *inserter, const Rows *rows, size_t first, Finding **why);

/* Inserts new rows. With `refused`, a statement that meets a duplicate has its rows appended there. */
bool inserter_insert(Inserter *inserter, const Rows *rows, Rows *refused, Finding **why);
#endif
