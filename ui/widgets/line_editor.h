/* libedit as an editor that is fed one key at a time and draws nothing: curses owns the terminal. */
#ifndef CTSYNC_UI_WIDGETS_LINE_EDITOR_H
#define CTSYNC_UI_WIDGETS_LINE_EDITOR_H
#include <stddef.h>

typedef struct LineEditor LineEditor;

LineEditor *line_editor_new(void); /* with the saved history; NULL when there is no pseudo-terminal */
void line_editor_free(LineEditor *editor);

void line_editor_key(LineEditor *editor, int key);
char *line_editor_text(LineEditor *editor, size_t *caret); /* the caret in bytes; it may be NULL */
void line_editor_replace(LineEditor *editor, const char *before_caret, const char *text);
void line_editor_remember(LineEditor *editor, const char *line);
#endif
