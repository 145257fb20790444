/* The dashboard's keys and commands. Their `self` is its Panes. */
#ifndef CTSYNC_UI_DASHBOARD_COMMANDS_H
#define CTSYNC_UI_DASHBOARD_COMMANDS_H
#include "ui/widgets/screen.h"

extern const Binding dashboard_bindings[];
void dashboard_complete(void *self, char **words, GPtrArray *completions);
#endif
