/* Commands that only read. Each opens its own connections and waits on them, so it needs no running pipeline
 * but a thread of its own. */
#ifndef CTSYNC_QUERY_QUERY_H
#define CTSYNC_QUERY_QUERY_H
#include "protocol/request.h"

/* Answers and frees a request whose command has the trait COMMAND_QUERY. */
void query_answer(const Config *config, Request *request);
#endif
