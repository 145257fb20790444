#include "ui/widgets/keys.h"

#include <glib.h>

bool key_is_text(int key)
{
    return key < K_UP && !g_unichar_iscntrl(key);
}

bool key_moves(int key, int *position, int page, int last)
{
    int to = *position;
    if (key == K_UP || key == 'k')
        to--;
    else if (key == K_DOWN || key == 'j')
        to++;
    else if (key == K_PAGE_UP || key == K_CONTROL('B'))
        to -= MAX(page, 1);
    else if (key == K_PAGE_DOWN || key == K_CONTROL('F'))
        to += MAX(page, 1);
    else if (key == K_HOME || key == 'g')
        to = 0;
    else if (key == K_END || key == 'G')
        to = last;
    else
        return false;
    *position = MAX(0, MIN(to, last));
    return true;
}
