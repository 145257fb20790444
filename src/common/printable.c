#include "common/printable.h"

bool char_is_control(gunichar c)
{
    bool sets_direction = c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x202A && c <= 0x202E) ||
                          (c >= 0x2066 && c <= 0x2069);
    return g_unichar_iscntrl(c) || sets_direction || c == 0x2028 || c == 0x2029;
}

char *text_printable(const char *text, bool keep_lines)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *shown = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (char_is_control(c) && !(keep_lines && c == '\n'))
            g_string_append_printf(shown, c < 0x100 ? "\\x%02X" : "\\u%04X", c);
        else
            g_string_append_unichar(shown, c);
    }
    return g_string_free(shown, FALSE);
}
