/* Commands that only read. Each opens its own connections and waits on them, so it needs no running engine
 * but a thread of its own. Each answers and frees the request. */
#ifndef CTSYNC_QUERY_QUERY_H
#define CTSYNC_QUERY_QUERY_H
#include "config/config.h"
#include "protocol/request.h"

enum { MOST_CHANGES = 10000 }; /* that query_changes lists */

void query_verify(const Config *config, Request *request);
void query_row(const Config *config, Request *request);
void query_changes(const Config *config, Request *request);
void query_check(const Config *config, Request *request);  /* {findings}, from check_pipeline */
void query_health(const Config *config, Request *request); /* what source_health gives */
#endif
