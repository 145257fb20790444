/* Reads a running pipeline's file again. */
#ifndef CTSYNC_CONTROL_RELOAD_H
#define CTSYNC_CONTROL_RELOAD_H
#include "config/config.h"

/* The new configuration with its passwords, or NULL if it cannot take the place of `before`.
 * `file`, which may be NULL, is the one that the caller takes the pipeline to run from. */
Config *reload_config(const Config *before, const char *file, GError **error);
#endif
