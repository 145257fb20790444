/* Builds SQL in which names and values stay names and values. In a format:
 *   {}   a quoted identifier                 (const char *)
 *   {s}  a string literal, or NULL           (const char *)
 *   {d}  an integer                          (int64_t: cast anything narrower)
 *   {r}  SQL that is already safe, as it is  (const char *) */
#ifndef CTSYNC_COMMON_SQL_FORMAT_H
#define CTSYNC_COMMON_SQL_FORMAT_H
#include <glib.h>

char *tsql_format(const char *format, ...);
void tsql_append(GString *sql, const char *format, ...);

/* Literals use backslash escapes, which ctsync's own sql_mode allows. */
char *mysql_format(const char *format, ...);
void mysql_append(GString *sql, const char *format, ...);
#endif
