/* Keys, as screens see them: a Unicode character, a control character, or one of these. */
#ifndef CTSYNC_UI_WIDGETS_KEYS_H
#define CTSYNC_UI_WIDGETS_KEYS_H
#include <stdbool.h>

#define K_CONTROL(letter) ((letter) - '@')

enum {
    K_NONE = 0,
    K_TAB = '\t',
    K_ENTER = '\r',
    K_ESCAPE = 27,
    K_BACKSPACE = 127,
    K_UP = 0x110000, /* past Unicode */
    K_DOWN,
    K_LEFT,
    K_RIGHT,
    K_HOME,
    K_END,
    K_PAGE_UP,
    K_PAGE_DOWN,
    K_DELETE,
    K_BACK_TAB,
    K_PASTE_BEGIN,
    K_PASTE_END,
};

bool key_is_text(int key);

/* Moves a position between 0 and last for the arrows, j, k, g, G and the paging keys. */
bool key_moves(int key, int *position, int page, int last);
#endif
