#include "common/sql_format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *open;
    char close;
    enum { BACKSLASH_PLAIN, BACKSLASH_ESCAPES, BACKSLASH_JOINS_LINES } backslash;
} Quotes;

typedef struct {
    Quotes name, literal;
} Syntax;

static const Syntax sql_server = { { "[", ']', BACKSLASH_PLAIN }, { "N'", '\'', BACKSLASH_JOINS_LINES } };
static const Syntax mysql = { { "`", '`', BACKSLASH_PLAIN }, { "'", '\'', BACKSLASH_ESCAPES } };

static void append_quoted(GString *sql, Quotes quotes, const char *text)
{
    g_string_append(sql, quotes.open);
    for (const char *at = text; *at; at++) {
        g_string_append_c(sql, *at);
        if (*at == quotes.close || (*at == '\\' && quotes.backslash == BACKSLASH_ESCAPES))
            g_string_append_c(sql, *at);
        /* T-SQL drops a backslash with the line break after it, so give it a pair to drop. */
        if (*at == '\\' && quotes.backslash == BACKSLASH_JOINS_LINES && (at[1] == '\n' || at[1] == '\r'))
            g_string_append(sql, "\\\n");
    }
    g_string_append_c(sql, quotes.close);
}

static void append(GString *sql, const Syntax *syntax, const char *format, va_list arguments)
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
            append_quoted(sql, syntax->name, text);
        else if (kind == 's' && text)
            append_quoted(sql, syntax->literal, text);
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
