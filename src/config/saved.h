/* The pipelines that this user has saved, as NAME.conf in $XDG_CONFIG_HOME/ctsync. */
#ifndef CTSYNC_CONFIG_SAVED_H
#define CTSYNC_CONFIG_SAVED_H
#include <glib.h>

char *saved_folder(void);
char *saved_path(const char *name);
GStrv saved_names(void); /* sorted */
#endif
