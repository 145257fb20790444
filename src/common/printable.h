/* The one rule for which characters may be shown as they are. */
#ifndef CTSYNC_COMMON_PRINTABLE_H
#define CTSYNC_COMMON_PRINTABLE_H
#include <glib.h>
#include <stdbool.h>

/* Whether it is a control character, or one that breaks the line or changes the direction of text. */
bool char_is_control(gunichar c);

/* Valid UTF-8 with each of those spelled out, and \n too unless lines are kept. */
char *text_printable(const char *text, bool keep_lines);
#endif
