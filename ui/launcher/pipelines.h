/* The ways to a dashboard: from a configuration, or from the list of the saved ones. */
#ifndef CTSYNC_UI_LAUNCHER_PIPELINES_H
#define CTSYNC_UI_LAUNCHER_PIPELINES_H
#include "config/config.h"

void launch(Config *config); /* by the wizard, by passwords, by attaching or by starting */
void pipelines_open(void);   /* worst health first */
#endif
