/* Asks where entities start from, what becomes of the target's rows, and how fast. */
#ifndef CTSYNC_UI_DASHBOARD_START_DIALOG_H
#define CTSYNC_UI_DASHBOARD_START_DIALOG_H
#include "protocol/command.h"

/* The entities are those of a status. `from` and `existing` are chosen to begin with, unless unsaid. */
void start_dialog_open(void *owner, const GPtrArray *entities, StartFrom from, Existing existing);
#endif
