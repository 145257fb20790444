/* The terminal front end. */
#ifndef CTSYNC_UI_UI_H
#define CTSYNC_UI_UI_H
#include <stdbool.h>

/* Call before any thread starts. The path may be NULL, or name a file that does not exist yet.
 * Returns the exit status. */
int ui_main(const char *config_path, bool read_only);
#endif
