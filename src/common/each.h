/* Loops over a GPtrArray that holds no NULL: FOR_EACH(const Column *, column, table->columns) { ... }
 * The index is column_at. */
#ifndef CTSYNC_COMMON_EACH_H
#define CTSYNC_COMMON_EACH_H
#include <glib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH(type, item, array)                                          \
    for (guint item##_at = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (type item; item##_at < (array)->len && (item = (array)->pdata[item##_at], 1); item##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */
#endif
