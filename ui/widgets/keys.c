#include "ui/widgets/keys.h"

#include <glib/gi18n.h>

bool key_is_text(int key)
{
    return key < K_UP && !g_unichar_iscntrl(key);
}

char *key_label(int key)
{
    static const struct {
        int key;
        const char *name;
    } names[] = {
        { K_TAB, NC_("key", "Tab") },      { K_ENTER, NC_("key", "Enter") },
        { K_ESCAPE, NC_("key", "Esc") },   { ' ', NC_("key", "Space") },
        { K_UP, NC_("key", "Up") },        { K_DOWN, NC_("key", "Down") },
        { K_LEFT, NC_("key", "Left") },    { K_RIGHT, NC_("key", "Right") },
        { K_PAGE_UP, NC_("key", "PgUp") }, { K_PAGE_DOWN, NC_("key", "PgDn") },
        { K_DELETE, NC_("key", "Del") },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i].key == key)
            return g_strdup(g_dpgettext2(NULL, "key", names[i].name));
    if (key == K_NONE)
        return g_strdup("");
    return key < ' ' ? g_strdup_printf("^%c", key + '@') : g_strdup_printf("%c", key);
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
