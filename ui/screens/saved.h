/* The pipelines that ctsync finds when it is not given a file. */
#ifndef CTSYNC_UI_SCREENS_SAVED_H
#define CTSYNC_UI_SCREENS_SAVED_H
#include "config/saved.h"

GPtrArray *saved_paths(void); /* of its *.conf files, sorted */
#endif
