/* The findings about masks and row-level security, on a table or behind a view. */
#ifndef CTSYNC_SOURCE_SQLSERVER_HIDDEN_DATA_H
#define CTSYNC_SOURCE_SQLSERVER_HIDDEN_DATA_H
#include "source/sqlserver/server.h"

/* What the catalog shows to stand between the login and the true values of the `wanted` Columns, or NULL. */
Finding *check_hidden_data(Source *source, const EntityConfig *entity, const Table *table,
                           const GPtrArray *wanted);

typedef struct {
    enum { ROWS_VISIBLE, ROWS_HIDDEN, ROWS_UNCOUNTABLE } visibility;
    int64_t listed, counted; /* by the catalog and by the login, at the last try */
} RowCount;

/* For a count that did not show all rows to be visible. */
Finding *finding_row_count(Source *source, const Table *table, const RowCount *count);
#endif
