/* Keeps the reader of a pipe, a socket or a terminal from holding up the process. Only the main thread calls
 * these. */
#ifndef CTSYNC_CLI_OUTPUT_RELAY_H
#define CTSYNC_CLI_OUTPUT_RELAY_H
#include <stdio.h>

enum { RELAY_BACKLOG = 100000 }; /* lines; past this the oldest give way to a notice */

/* From now on, a thread writes the lines for each standard stream that is one of those. */
void relay_begin(void);

void relay_line(FILE *stream, const char *line); /* adds the line break; without a thread, prints it itself */

/* Waits for the lines to be written, for as long as their reader goes on reading. */
void relay_drain(void);
#endif
