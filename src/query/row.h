/* The queries about one entity: a row on both sides, and the pending changes. */
#ifndef CTSYNC_QUERY_ROW_H
#define CTSYNC_QUERY_ROW_H
#include "query/lookup.h"

json_t *query_one_entity(const Lookup *lookup, Finding **why);
#endif
