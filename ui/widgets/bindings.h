/* Serves the binding tables of the open screens: keys, key bar, help and commands. */
#ifndef CTSYNC_UI_WIDGETS_BINDINGS_H
#define CTSYNC_UI_WIDGETS_BINDINGS_H
#include "ui/widgets/screen.h"

bool bindings_press(int key); /* false when the key is not bound */
void bindings_draw_bar(Rect line);
void bindings_show_help(void);
void bindings_quit(void);

/* Runs a line as if it were typed after `:`. Words are quoted as in a shell. */
void bindings_run(const char *line);

/* These two serve the command line, and search the screens from that depth down. */
const Binding *bindings_find(guint depth, const char *command);
GPtrArray *bindings_complete(guint depth, char **words); /* Completion */

void completion_add(GPtrArray *completions, const char *word, const char *note);
#endif
