/* Reads a running pipeline's file again. */
#ifndef CTSYNC_SERVICE_RELOAD_H
#define CTSYNC_SERVICE_RELOAD_H
#include "config/config.h"

/* The new configuration with its passwords, or NULL if it cannot take the place of `before`. */
Config *reload_config(const Config *before, GError **error);
#endif
