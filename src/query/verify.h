/* Compares the chosen entities, one after another. */
#ifndef CTSYNC_QUERY_VERIFY_H
#define CTSYNC_QUERY_VERIFY_H
#include "query/lookup.h"

json_t *query_verify(Lookup *lookup, Finding **why);
#endif
