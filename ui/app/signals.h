/* Delivers signals on the UI thread, as ordinary events. */
#ifndef CTSYNC_UI_APP_SIGNALS_H
#define CTSYNC_UI_APP_SIGNALS_H

/* SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT and SIGWINCH. Call it before curses starts, which
 * otherwise takes some of them for itself. */
void signals_watch(void (*on_signal)(int number));
#endif
