/* Writes numbers, moments and GUIDs as text. Each function returns the end of what it wrote, adds no NUL,
 * and allocates nothing. */
#ifndef CTSYNC_MODEL_SPELLING_H
#define CTSYNC_MODEL_SPELLING_H
#include "model/wire.h"

#define SPELLING_ROOM 128 /* enough for any of them */
#define TICKS_PER_SECOND INT64_C(10000000)
#define TICKS_PER_DAY (86400 * TICKS_PER_SECOND)
#define JULIAN_1900 693596 /* GDate's number of day 0 */
#define LAST_DAY 2958463   /* 9999-12-31 */

char *spell_integer(char *at, int64_t value);

/* A WIRE_INTEGER or WIRE_DECIMAL with exactly `scale` decimals; *cut says whether that dropped a value. */
char *spell_decimal(char *at, const WireValue *value, int scale, bool *cut);

char *spell_double(char *at, double value);           /* with 17 digits, which always read back the same */
char *spell_double_briefly(char *at, double value);   /* with as few as do */
char *spell_date(char *at, int32_t days);             /* of the years 1 to 9999 */
char *spell_time(char *at, int64_t ticks, int scale); /* cuts, and never rounds */
char *spell_hex(char *at, const uint8_t *bytes, size_t length); /* needs twice the length */
char *spell_guid(char *at, const uint8_t *wire);

void guid_swap(const uint8_t *from, uint8_t *into); /* between wire order and the order of the digits */
int64_t ticks_per_unit(int scale);                  /* of the last of so many fraction digits */
#endif
