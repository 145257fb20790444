/* The pipelines that ctsync finds when it is not given a file. */
#ifndef CTSYNC_UI_SCREENS_SAVED_H
#define CTSYNC_UI_SCREENS_SAVED_H
#include <glib.h>

char *saved_folder(void);     /* may not exist yet */
GPtrArray *saved_paths(void); /* of its *.conf files, sorted */
#endif
