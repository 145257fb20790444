/* A place in the order of a source's changes, as its feed spells it. */
#ifndef CTSYNC_COMMON_POSITION_H
#define CTSYNC_COMMON_POSITION_H
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

/* Empty for none. A later position is longer, or as long and greater byte by byte, which holds for decimal
 * numbers and for hexadecimal ones of a fixed width. */
typedef struct {
    char text[32];
} Position;

static inline bool position_known(Position position)
{
    return *position.text;
}

static inline Position position_from_number(int64_t number) /* none for a negative one */
{
    Position position = { "" };
    if (number >= 0)
        g_snprintf(position.text, sizeof position.text, "%" PRId64, number);
    return position;
}

static inline int position_compare(Position a, Position b)
{
    int longer = (int)strlen(a.text) - (int)strlen(b.text);
    return longer ? longer : strcmp(a.text, b.text);
}
#endif
