/* Gets a command served whether or not the pipeline runs here. */
#ifndef CTSYNC_CLI_ASK_H
#define CTSYNC_CLI_ASK_H
#include "cli/command.h"
#include "protocol/request.h"

typedef void (*Inquiry)(const Config *config, Request *request);

/* In this process, which must have the passwords. */
json_t *query_here(const Config *config, json_t *command, Inquiry inquiry, Cancel *cancel, Finding **why);

/* Through the socket, or else by running the inquiry in this process. */
json_t *ask_reader(Invocation *call, json_t *command, Inquiry inquiry, Finding **why);

/* Through the socket, or else by an engine that takes the lease for this one command. */
json_t *ask_writer(Invocation *call, json_t *command, Finding **why);
#endif
