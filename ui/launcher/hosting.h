/* Gets the linked pipeline to run: by attaching to it, or else in this process. */
#ifndef CTSYNC_UI_LAUNCHER_HOSTING_H
#define CTSYNC_UI_LAUNCHER_HOSTING_H
#include "config/config.h"

/* These two fit PasswordsKnown. */
void hosting_begin(Config *config, void *unused);
void hosting_replace(Config *config, void *unused); /* stops the linked pipeline first */

void hosting_restart(void); /* from its file as that is now */

/* Once the pipeline has ended: starts the one that waits to replace it, if any. */
bool hosting_begin_successor(void);
void hosting_drop_successor(void);
#endif
