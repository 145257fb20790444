/* Commands that only read. Each opens its own connections and waits on them, so it needs no running pipeline
 * but a thread of its own. */
#ifndef CTSYNC_QUERY_QUERY_H
#define CTSYNC_QUERY_QUERY_H
#include "protocol/request.h"

/* The result of a command that has the trait COMMAND_QUERY. */
json_t *query_answer(const Config *config, const Command *command, Cancel *cancel, ProgressFunc on_progress,
                     void *data, Finding **why);
#endif
