/* Reads the command line. */
#ifndef CTSYNC_CLI_ARGUMENTS_H
#define CTSYNC_CLI_ARGUMENTS_H
#include "cli/syntax.h"

/* Fills in the name, options and arguments, or prints what is wrong. *command is NULL when none is named. */
bool arguments_parse(char **argv, Invocation *call, const Subcommand **command);

void invocation_clear(Invocation *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)
#endif
