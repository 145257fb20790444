/* MySQL's limits on the size of a key and of a row. */
#ifndef CTSYNC_TARGET_MYSQL_ROW_SIZE_H
#define CTSYNC_TARGET_MYSQL_ROW_SIZE_H
#include "target/mysql/column_type.h"

#define INDEX_MAX_BYTES 3072
#define INDEX_MAX_PARTS 16

typedef struct {
    TargetType type;
    bool primary;
    bool may_spill;
} RowColumn;

/* Turns as few columns as it takes into TEXT or BLOB, the longest first, so that the fullest row fits both
 * the server's row and InnoDB's page. False if none of that is enough. */
bool row_size_fit(RowColumn *columns, size_t count);
#endif
