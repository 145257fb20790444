/* The terminal itself: its modes, its keys and its frames. Screens use app.h and draw.h instead. */
#ifndef CTSYNC_UI_WIDGETS_TERMINAL_H
#define CTSYNC_UI_WIDGETS_TERMINAL_H
#include "ui/widgets/draw.h"

bool terminal_open(void); /* false when TERM names nothing that can hold a screen */
void terminal_close(void);

/* Lend the terminal to the shell, and take it back. */
void terminal_leave(void);
void terminal_return(void);

void terminal_repaint(void); /* follows a new size, and sends the whole of the next frame */
int terminal_key(void);      /* K_NONE when there is none; never waits */

void terminal_draw(void (*draw)(Rect whole)); /* makes a frame, and sends the cells that changed */
void terminal_caret(int x, int y); /* shows the cursor there, for this frame; a negative x hides it */

/* Switches off the modes that a process which died in the middle of a screen left on. */
void terminal_rescue(void);
#endif
