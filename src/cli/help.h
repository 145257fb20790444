#ifndef CTSYNC_CLI_HELP_H
#define CTSYNC_CLI_HELP_H
#include "cli/syntax.h"

void print_help(const Subcommand *command); /* NULL for the program's */

/* A line for each command: its name, then its options as --flag or --option=VALUE. */
void print_command_list(void);
#endif
