/* Draws the open screens and hands them the keys. It runs on GLib's default main context, so g_timeout_add
 * and g_unix_fd_add work, and a frame follows whatever they do. UI thread only.
 *
 * A key goes to the top screen's `key`, then to its bindings. Esc first cancels that screen's jobs. `:`, `?`,
 * ^L and ^Z work everywhere, and ^C is the command "quit" of the nearest screen that has one. */
#ifndef CTSYNC_UI_WIDGETS_LOOP_H
#define CTSYNC_UI_WIDGETS_LOOP_H

typedef struct {
    void (*on_hangup)(void);  /* the terminal is gone */
    void (*on_suspend)(void); /* the terminal was given back for ^Z; call loop_resume to go on */
} LoopHooks;

void loop_run(LoopHooks hooks); /* with the terminal open; returns when no screen is left */
void loop_suspend(void);
void loop_resume(void);
#endif
