#include "engine/digest.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define MIDNIGHT " 00:00:00"

/* A target column may have more decimals than the source's, and prints them as zeros. */
static Cell trim_fraction(Cell cell)
{
    if (cell.length == 0 || cell.data[cell.length - 1] != '0' || !memchr(cell.data, '.', cell.length))
        return cell;
    while (cell.data[cell.length - 1] == '0')
        cell.length--;
    cell.length -= cell.data[cell.length - 1] == '.';
    return cell;
}

static Cell trim_number(Cell cell)
{
    while (cell.length > 1 && cell.data[0] == '0' && cell.data[1] != '.') /* ZEROFILL */
        cell = (Cell){ cell.data + 1, cell.length - 1 };
    return trim_fraction(cell);
}

static Cell trim_moment(Cell cell)
{
    cell = trim_fraction(cell);
    size_t time = strlen(MIDNIGHT);
    if (cell.length > time && memcmp(cell.data + cell.length - time, MIDNIGHT, time) == 0)
        cell.length -= time;
    return cell;
}

/* DATE, DATETIME, TIME or TIMESTAMP. */
static bool is_moment(const Field *field)
{
    char initial = g_ascii_toupper(field->type[0]);
    return (initial == 'D' && g_ascii_strncasecmp(field->type, "DATE", 4) == 0) ||
           (initial == 'T' && g_ascii_strncasecmp(field->type, "TIME", 4) == 0);
}

static uint64_t fold_cell(uint64_t digest, const Field *field, Cell cell)
{
    if (!cell.data)
        return XXH3_64bits(&digest, sizeof digest);
    if (field->kind == CELL_FLOAT) {
        double value = g_ascii_strtod(cell.data, NULL) + 0.0; /* MariaDB drops the sign of -0 */
        return XXH3_64bits_withSeed(&value, sizeof value, digest);
    }
    if (field->kind == CELL_NUMBER)
        cell = trim_number(cell);
    else if (field->kind == CELL_TEXT && is_moment(field))
        cell = trim_moment(cell);
    return XXH3_64bits_withSeed(cell.data, cell.length, digest);
}

/* Far from 0, so that NULL differs from a value of eight zero bytes. */
static const uint64_t first_seed = 0x9E3779B97F4A7C15U;

uint64_t digest_cell(const Field *field, Cell cell)
{
    return fold_cell(first_seed, field, cell);
}

uint64_t digest_row(const Mapping *mapping, const Rows *rows, size_t row)
{
    uint64_t digest = first_seed;
    for (size_t i = 0; i < mapping->fields->len; i++)
        digest = fold_cell(digest, mapping_field(mapping, i), rows_cell(rows, row, i));
    return digest;
}
