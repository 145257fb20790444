#include "target/mysql/row_size.h"

#include <glib.h>

#define ROW_MAX_BYTES 65535
#define PAGE_MAX_BYTES 8126 /* half of InnoDB's default page */
#define PAGE_OVERHEAD 32    /* the record's header and system columns, and a soft delete marker */
#define OFF_PAGE_BYTES 41   /* the most that stays in the page of a column that can leave it */

static bool is_string(const TargetType *type)
{
    return target_type_is_text(type) || target_type_is_bytes(type);
}

static int64_t row_bytes(const RowColumn *column)
{
    if (target_type_is_large(&column->type))
        return 12;
    return target_type_bytes(&column->type) + (is_string(&column->type) ? 2 : 0);
}

static int64_t page_bytes(const RowColumn *column)
{
    int64_t bytes = target_type_bytes(&column->type);
    if (target_type_is_large(&column->type) || (bytes > 255 && !column->primary))
        return OFF_PAGE_BYTES;
    return bytes + (bytes > 255 ? 2 : is_string(&column->type));
}

static RowColumn spilled(const RowColumn *column)
{
    RowColumn large = *column;
    large.type.kind = target_type_is_text(&column->type) ? TO_TEXT : TO_BLOB;
    large.type.size = UINT16_MAX;
    return large;
}

static bool fit(RowColumn *columns, size_t count, int64_t (*measure)(const RowColumn *), int64_t room)
{
    room -= (int64_t)(count + 8) / 8; /* the NULL flags */
    for (size_t i = 0; i < count; i++)
        room -= measure(&columns[i]);
    while (room <= 0) {
        RowColumn *best = NULL;
        int64_t best_gain = 0;
        for (size_t i = 0; i < count; i++) {
            if (!columns[i].may_spill || !is_string(&columns[i].type))
                continue;
            RowColumn large = spilled(&columns[i]);
            int64_t gain = measure(&columns[i]) - measure(&large);
            if (gain > 0 && gain >= best_gain) {
                best = &columns[i];
                best_gain = gain;
            }
        }
        if (!best)
            return false;
        *best = spilled(best);
        room += best_gain;
    }
    return true;
}

bool row_size_fit(RowColumn *columns, size_t count)
{
    return fit(columns, count, row_bytes, ROW_MAX_BYTES - PAGE_OVERHEAD) &&
           fit(columns, count, page_bytes, PAGE_MAX_BYTES - PAGE_OVERHEAD);
}
