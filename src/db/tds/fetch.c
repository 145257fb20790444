/* Small results as text. */
#include "db/tds/connection.h"
#include "db/tds/link.h"
#include "model/value_format.h"

#include <inttypes.h>

enum { SECONDS_PER_DAY = 86400, DAYS_BEFORE_1970 = 25567 };

typedef struct {
    const TdsConnection *link;
    Rows *rows;
    GString *text;
} Fetch;

static void append_decimal(GString *text, const Value *value)
{
    unsigned __int128 rest = (unsigned __int128)value->decimal.high << 64 | value->decimal.low;
    for (int place = 0; rest || place <= value->decimal.scale; place++, rest /= 10) {
        if (place && place == value->decimal.scale)
            g_string_prepend_c(text, '.');
        g_string_prepend_c(text, (char)('0' + rest % 10));
    }
    if (value->decimal.negative)
        g_string_prepend_c(text, '-');
}

static void append_guid(GString *text, const uint8_t *wire)
{
    char spelled[FORMAT_ROOM];
    g_string_append_len(text, spelled, format_guid(spelled, wire) - spelled);
}

static void append_moment(GString *text, const Value *value, int type)
{
    int offset = value->moment.offset, fraction = (int)(value->moment.ticks % TICKS_PER_SECOND);
    time_t seconds = (time_t)(value->moment.days - DAYS_BEFORE_1970) * SECONDS_PER_DAY +
                     value->moment.ticks / TICKS_PER_SECOND + offset * 60;
    struct tm parts = { 0 };
    gmtime_r(&seconds, &parts);
    if (type != SYBMSTIME)
        g_string_append_printf(text, "%04d-%02d-%02d", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
    if (type == SYBMSDATE)
        return;
    g_string_append_printf(text, "%s%02d:%02d:%02d", text->len ? " " : "", parts.tm_hour, parts.tm_min,
                           parts.tm_sec);
    if (fraction) {
        g_string_append_printf(text, ".%07d", fraction);
        while (text->str[text->len - 1] == '0')
            g_string_truncate(text, text->len - 1);
    }
    if (type == SYBMSDATETIMEOFFSET)
        g_string_append_printf(text, " %c%02d:%02d", offset < 0 ? '-' : '+', ABS(offset) / 60,
                               ABS(offset) % 60);
}

static void spell(GString *text, const Value *value, int type)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_truncate(text, 0);
    if (value->kind == VALUE_INTEGER)
        g_string_append_printf(text, "%" PRId64, value->integer);
    else if (value->kind == VALUE_FLOAT)
        g_string_append(text, g_ascii_dtostr(digits, sizeof digits, value->real));
    else if (value->kind == VALUE_DECIMAL)
        append_decimal(text, value);
    else if (value->kind == VALUE_GUID)
        append_guid(text, value->bytes.data);
    else if (value->kind == VALUE_MOMENT)
        append_moment(text, value, type);
    else
        g_string_append_len(text, (const char *)value->bytes.data, (gssize)value->bytes.length);
}

static bool keep_row(const TdsRow *row, void *data, Finding **why G_GNUC_UNUSED)
{
    Fetch *fetch = data;
    if (!fetch->rows)
        fetch->rows = rows_new(row->count);
    for (size_t i = 0; i < fetch->rows->width; i++) {
        if (i >= row->count || row->values[i].kind == VALUE_NULL) {
            rows_add(fetch->rows, NULL, 0);
            continue;
        }
        spell(fetch->text, &row->values[i], fetch->link->column_types[i]);
        rows_add(fetch->rows, fetch->text->str, fetch->text->len);
    }
    return true;
}

Rows *tds_fetch(TdsConnection *link, const Statement *statement, Finding **why)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Fetch fetch = { .link = link, .text = text };
    if (tds_run(link, statement, keep_row, &fetch, why))
        return fetch.rows ? fetch.rows : rows_new(0);
    rows_free(fetch.rows);
    return NULL;
}

Rows *tds_query(TdsConnection *link, const char *sql, Finding **why)
{
    g_autoptr(Statement) statement = statement_new(sql);
    return tds_fetch(link, statement, why);
}
