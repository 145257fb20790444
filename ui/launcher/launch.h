/* The way from a configuration to its dashboard: by the wizard, by passwords, by attaching or by starting. */
#ifndef CTSYNC_UI_LAUNCHER_LAUNCH_H
#define CTSYNC_UI_LAUNCHER_LAUNCH_H
#include "config/config.h"

bool launch_needs_setup(const Config *config);
void launch(Config *config);
#endif
