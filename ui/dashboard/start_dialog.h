/* Asks where entities start from, what becomes of the target's rows, and how fast. */
#ifndef CTSYNC_UI_DASHBOARD_START_DIALOG_H
#define CTSYNC_UI_DASHBOARD_START_DIALOG_H
#include "common/finding.h"

extern const char *const from_words[], *const existing_words[]; /* each ends in NULL */

/* The entities are those of a status. `from` and `existing` are chosen to begin with, unless NULL. */
void start_dialog_open(void *owner, json_t *entities, const char *from, const char *existing);
#endif
