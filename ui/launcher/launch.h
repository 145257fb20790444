/* The way from a configuration to its dashboard: by the wizard, by passwords, by attaching or by starting. */
#ifndef CTSYNC_UI_LAUNCHER_LAUNCH_H
#define CTSYNC_UI_LAUNCHER_LAUNCH_H
#include "config/config.h"

bool launch_needs_setup(const Config *config);
void launch(Config *config);

/* Starts the session's pipeline in this process, from its file as that is now. */
void launch_again(void);

/* Stops the session's pipeline, and then runs this one in its place. It fits PasswordsKnown. */
void launch_replacing(Config *config, void *unused);

/* Once the pipeline has ended: starts the one that waits to replace it, if any. */
bool launch_successor(void);
void launch_drop_successor(void);
#endif
