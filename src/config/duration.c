#include "config/config.h"

#include <string.h>

/* The first two words of each are the ones written. */
static const struct {
    int seconds;
    const char *words[7];
} units[] = {
    { 86400, { "day", "days", "d" } },
    { 3600, { "hour", "hours", "h", "hr", "hrs" } },
    { 60, { "minute", "minutes", "m", "min", "mins" } },
    { 1, { "second", "seconds", "s", "sec", "secs" } },
    { 7 * 86400, { "week", "weeks", "w" } },
};

bool duration_parse(const char *text, int *seconds)
{
    guint64 total = 0;
    text += strspn(text, " ");
    do {
        if (!g_ascii_isdigit(*text))
            return false;
        char *end;
        guint64 count = g_ascii_strtoull(text, &end, 10);
        text = end + strspn(end, " ");
        size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z);
        g_autofree char *word = g_ascii_strdown(text, (gssize)length);
        int unit = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
            if (g_strv_contains(units[i].words, word))
                unit = units[i].seconds;
        if (!unit || count > G_MAXINT || (total += count * unit) > G_MAXINT)
            return false;
        text += length + strspn(text + length, " ");
    } while (*text);
    *seconds = (int)total;
    return true;
}

char *duration_format(int seconds)
{
    size_t i = 0;
    while (seconds % units[i].seconds)
        i++;
    int count = seconds / units[i].seconds;
    return g_strdup_printf("%d %s", count, units[i].words[count != 1]);
}
