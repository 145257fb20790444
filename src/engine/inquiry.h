/* Commands that only read. Each opens its own connections and waits on them, so it needs no running engine
 * but a thread of its own. Each answers and frees the request. */
#ifndef CTSYNC_ENGINE_INQUIRY_H
#define CTSYNC_ENGINE_INQUIRY_H
#include "config/config.h"
#include "engine/request.h"

enum { MOST_CHANGES = 10000 }; /* that inquire_changes lists */

void inquire_verify(const Config *config, Request *request);
void inquire_row(const Config *config, Request *request);
void inquire_changes(const Config *config, Request *request);
void inquire_check(const Config *config, Request *request);  /* {findings}, from check_pipeline */
void inquire_health(const Config *config, Request *request); /* what source_health gives */
#endif
