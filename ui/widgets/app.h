/* The stack of screens and the loop that serves it. It runs on GLib's default main context, so g_timeout_add
 * and g_unix_fd_add work, and a frame follows whatever they do. UI thread only.
 *
 * A key goes to the top screen's `key`, then to its bindings. Esc first cancels that screen's jobs. `:`, `?`,
 * ^L and ^Z work everywhere, and ^C is the command "quit" of the nearest screen that has one. */
#ifndef CTSYNC_UI_WIDGETS_APP_H
#define CTSYNC_UI_WIDGETS_APP_H
#include "ui/widgets/screen.h"

void app_push(const ScreenClass *class, void *self);

/* Removes the screen with everything above it, and cancels their jobs. They are freed after the present key
 * or event, so the caller may go on using `self`. It fits Binding.run. */
void app_close(void *self);

bool app_is_top(const void *self);
const Screen *app_screen(guint depth); /* 0 is the top; NULL past the bottom */

/* Shows a sentence on the message line, until the next key or for some seconds. */
void app_say(Role role, const char *format, ...) G_GNUC_PRINTF(2, 3);

void app_set_read_only(bool read_only);
bool app_read_only(void);

/* For ui_main. */
typedef struct {
    void (*on_hangup)(void);  /* the terminal is gone */
    void (*on_suspend)(void); /* the terminal was given back for ^Z; call app_resume to go on */
} AppHooks;

void app_run(AppHooks hooks); /* with the terminal open; returns when no screen is left */
void app_quit(void);          /* closes every screen */
void app_suspend(void);
void app_resume(void);
#endif
