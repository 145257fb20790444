/* Gets a command served whether or not the pipeline runs here. */
#ifndef CTSYNC_CLI_ASK_H
#define CTSYNC_CLI_ASK_H
#include "cli/command.h"
#include "protocol/request.h"

/* In this process, which must have the passwords. */
json_t *query_here(const Config *config, const Command *command, Cancel *cancel, Finding **why);

/* Through the socket, or else in this process. There, what is no query takes the lease for this one command.
 */
json_t *ask_anywhere(Invocation *call, const Command *command, Finding **why);
#endif
