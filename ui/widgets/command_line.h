/* The `:` line, with libedit's editing and history, and completion from the open screens. */
#ifndef CTSYNC_UI_WIDGETS_COMMAND_LINE_H
#define CTSYNC_UI_WIDGETS_COMMAND_LINE_H

void command_line_open(const char *typed); /* with this text already on the line */
#endif
