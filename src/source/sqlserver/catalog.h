/* What the source's catalog says of its tables. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CATALOG_H
#define CTSYNC_SOURCE_SQLSERVER_CATALOG_H
#include "db/tds/connection.h"
#include "model/table.h"

typedef struct {
    char *schema, *name;
    bool is_view, has_key, tracked;
    int64_t rows; /* approximate; -1 when unknown */
} TableListing;

/* The visible user tables and views, by schema and name, in one query. */
GPtrArray *source_list_tables(Source *source, Finding **why);

/* One Table for each EntityConfig, or NULL where the login sees none, in a few queries however many there
 * are. A name in another letter case finds its table unless that is ambiguous. */
GPtrArray *source_describe_tables(Source *source, const GPtrArray *entities, Finding **why);
#endif
