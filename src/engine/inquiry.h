/* Commands that only read. Each opens its own connections and waits on them, so it needs no running engine
 * but a thread of its own. Each answers and frees the request. */
#ifndef CTSYNC_ENGINE_INQUIRY_H
#define CTSYNC_ENGINE_INQUIRY_H
#include "config/config.h"
#include "engine/request.h"

void inquire_verify(const Config *config, Request *request);
void inquire_row(const Config *config, Request *request);
void inquire_changes(const Config *config, Request *request);
#endif
