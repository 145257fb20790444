/* Gets the linked pipeline to run: by attaching to it, or else in this process. */
#ifndef CTSYNC_UI_LAUNCHER_HOSTING_H
#define CTSYNC_UI_LAUNCHER_HOSTING_H
#include "config/config.h"

void hosting_begin(Config *config);
void hosting_restart(void); /* from its file as that is now */
#endif
