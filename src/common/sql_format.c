#include "common/sql_format.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    char name_open, name_close;
    void (*append_literal)(GString *sql, const char *text);
} Dialect;

static void append_tsql_literal(GString *sql, const char *text)
{
    g_string_append(sql, "N'");
    for (const char *at = text; *at; at++) {
        g_string_append_c(sql, *at);
        if (*at == '\'')
            g_string_append_c(sql, '\'');
        /* T-SQL drops a backslash with the line break after it, so give it a pair to drop. */
        if (*at == '\\' && (at[1] == '\n' || at[1] == '\r'))
            g_string_append(sql, "\\\n");
    }
    g_string_append_c(sql, '\'');
}

static void append_mysql_literal(GString *sql, const char *text)
{
    g_string_append_c(sql, '\'');
    for (const char *at = text; *at; at++) {
        if (*at == '\'' || *at == '\\')
            g_string_append_c(sql, *at);
        g_string_append_c(sql, *at);
    }
    g_string_append_c(sql, '\'');
}

static const Dialect sql_server = { '[', ']', append_tsql_literal };
static const Dialect mysql = { '`', '`', append_mysql_literal };

static void append_name(GString *sql, const Dialect *dialect, const char *name)
{
    g_string_append_c(sql, dialect->name_open);
    for (const char *at = name; *at; at++) {
        if (*at == dialect->name_close)
            g_string_append_c(sql, *at);
        g_string_append_c(sql, *at);
    }
    g_string_append_c(sql, dialect->name_close);
}

static void append(GString *sql, const Dialect *dialect, const char *format, va_list arguments)
{
    for (const char *at = format;; at++) {
        size_t plain = strcspn(at, "{");
        g_string_append_len(sql, at, (gssize)plain);
        at += plain;
        if (!*at)
            return;
        char kind = *++at;
        at += kind != '}';
        if (kind == 'd') {
            char digits[24];
            g_string_append_len(sql, digits,
                                snprintf(digits, sizeof digits, "%" PRId64, va_arg(arguments, int64_t)));
            continue;
        }
        const char *text = va_arg(arguments, const char *);
        if (kind == '}')
            append_name(sql, dialect, text);
        else if (kind == 's' && text)
            dialect->append_literal(sql, text);
        else
            g_string_append(sql, text ? text : "NULL");
    }
}

char *tsql_format(const char *format, ...)
{
    GString *sql = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    append(sql, &sql_server, format, arguments);
    va_end(arguments);
    return g_string_free(sql, FALSE);
}

void tsql_append(GString *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(sql, &sql_server, format, arguments);
    va_end(arguments);
}

char *mysql_format(const char *format, ...)
{
    GString *sql = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    append(sql, &mysql, format, arguments);
    va_end(arguments);
    return g_string_free(sql, FALSE);
}

void mysql_append(GString *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(sql, &mysql, format, arguments);
    va_end(arguments);
}
