/* What the catalog does not say of a view: the types that it delivers today, and what it reads. */
#ifndef CTSYNC_SOURCE_SQLSERVER_VIEWS_H
#define CTSYNC_SOURCE_SQLSERVER_VIEWS_H
#include "model/table.h"
#include "source/sqlserver/server.h"

/* A view keeps its old column types until sp_refreshview. Gives the readable columns those of a query. */
bool source_retype_view(Source *source, Table *view, Finding **why);

/* Follows the view down to its tables, through other views, functions, synonyms and databases. Sets its
 * `base` and `policy`, and has its `modified` move with that of anything that it reads. */
bool source_trace_view(Source *source, Table *view, Finding **why);
#endif
