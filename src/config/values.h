/* Reads a group of the file into a struct, by its tables of keys. */
#ifndef CTSYNC_CONFIG_VALUES_H
#define CTSYNC_CONFIG_VALUES_H
#include "config/keys.h"

#include <libconfig.h>

typedef struct {
    const char *path;   /* as the operator gave it */
    const char *folder; /* absolute */
    GError **error;
} Reader;

/* Names the file and the setting's line, and returns false. */
bool reader_refuse(const Reader *reader, const config_setting_t *setting, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The setting must be a group whose keys are all in one of the two tables. The second may be NULL. */
bool reader_check_group(const Reader *reader, const config_setting_t *group, const Key *keys,
                        const Key *more);

/* Leaves the members whose keys are absent as they are. */
bool reader_fill(const Reader *reader, const config_setting_t *group, const Key *keys, void *object);
#endif
