#include "model/source_type.h"

#include <string.h>

#define WHOLE(low, high, digits) FAMILY_INTEGER, .least = (low), .most = (high), .whole_digits = (digits)
#define MONEY(low, high, digits) FAMILY_DECIMAL, (low), (high), .whole_digits = (digits), .scale = 4
#define LARGE(family) (family), .length = LENGTH_UNLIMITED, .opaque = true

typedef enum { TAKES_NOTHING, TAKES_LENGTH, TAKES_SCALE, TAKES_PRECISION } Arguments;

typedef struct {
    const char *name;
    Arguments arguments;
    SourceType type;
} Known;

static const Known known_types[] = {
    { "bit", TAKES_NOTHING, { WHOLE(0, 1, 1) } },
    { "tinyint", TAKES_NOTHING, { WHOLE(0, UINT8_MAX, 3) } },
    { "smallint", TAKES_NOTHING, { WHOLE(INT16_MIN, INT16_MAX, 5) } },
    { "int", TAKES_NOTHING, { WHOLE(INT32_MIN, INT32_MAX, 10) } },
    { "bigint", TAKES_NOTHING, { WHOLE(INT64_MIN, INT64_MAX, 19) } },
    { "decimal", TAKES_PRECISION, { .family = FAMILY_DECIMAL } },
    { "numeric", TAKES_PRECISION, { .family = FAMILY_DECIMAL } },
    { "smallmoney", TAKES_NOTHING, { MONEY(INT32_MIN, INT32_MAX, 6) } },
    { "money", TAKES_NOTHING, { MONEY(INT64_MIN, INT64_MAX, 15) } },
    { "real", TAKES_NOTHING, { FAMILY_FLOAT, .length = 24, .single = true } },
    { "float", TAKES_NOTHING, { FAMILY_FLOAT, .length = 24 } },
    { "char", TAKES_LENGTH, { FAMILY_TEXT, .padded = true } },
    { "varchar", TAKES_LENGTH, { .family = FAMILY_TEXT } },
    { "nchar", TAKES_LENGTH, { FAMILY_TEXT, .padded = true, .wide = true } },
    { "nvarchar", TAKES_LENGTH, { FAMILY_TEXT, .wide = true } },
    { "text", TAKES_NOTHING, { LARGE(FAMILY_TEXT) } },
    { "ntext", TAKES_NOTHING, { LARGE(FAMILY_TEXT), .wide = true } },
    { "xml", TAKES_NOTHING, { LARGE(FAMILY_TEXT), .wide = true } },
    { "json", TAKES_NOTHING, { LARGE(FAMILY_TEXT), .wide = true } },
    { "vector", TAKES_NOTHING, { LARGE(FAMILY_TEXT), .wide = true } },
    { "binary", TAKES_LENGTH, { FAMILY_BINARY, .padded = true } },
    { "varbinary", TAKES_LENGTH, { .family = FAMILY_BINARY } },
    { "image", TAKES_NOTHING, { LARGE(FAMILY_BINARY) } },
    { "timestamp", TAKES_NOTHING, { FAMILY_BINARY, .length = 8, .padded = true } },
    { "uniqueidentifier", TAKES_NOTHING, { FAMILY_GUID, .length = 36 } },
    { "date", TAKES_NOTHING, { FAMILY_DATE, .length = 10 } },
    { "time", TAKES_SCALE, { FAMILY_TIME, .length = 8 } },
    { "smalldatetime", TAKES_NOTHING, { FAMILY_DATETIME, .length = 19 } },
    { "datetime", TAKES_NOTHING, { FAMILY_DATETIME, .length = 19, .scale = 3 } },
    { "datetime2", TAKES_SCALE, { FAMILY_DATETIME, .length = 19 } },
    { "datetimeoffset", TAKES_SCALE, { FAMILY_DATETIME, .length = 19, .zoned = true } },
    /* A value has at most 892 bytes, and the densest path spends five bits on two characters. */
    { "hierarchyid", TAKES_NOTHING, { FAMILY_HIERARCHY, .length = 2900 } },
    { "geometry", TAKES_NOTHING, { LARGE(FAMILY_SPATIAL) } },
    { "geography", TAKES_NOTHING, { LARGE(FAMILY_SPATIAL) } },
    /* 8,000 bytes in hexadecimal. */
    { "sql_variant", TAKES_NOTHING, { FAMILY_VARIANT, .length = 16002 } },
};

static const Known *find_known(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_types); i++)
        if (g_strcmp0(known_types[i].name, name) == 0)
            return &known_types[i];
    return NULL;
}

SourceType source_type(const Column *column)
{
    const Known *known = column ? find_known(column->type_name) : NULL;
    if (!known)
        return (SourceType){ .family = FAMILY_UNKNOWN };
    SourceType type = known->type;
    if (known->arguments == TAKES_LENGTH)
        type.length = column->max_length < 0 ? LENGTH_UNLIMITED : column->max_length / (type.wide ? 2 : 1);
    if (known->arguments == TAKES_SCALE || known->arguments == TAKES_PRECISION)
        type.scale = column->scale;
    if (known->arguments == TAKES_PRECISION)
        type.whole_digits = column->precision - column->scale;

    if (type.family == FAMILY_INTEGER)
        type.length = type.whole_digits + (type.least < 0);
    else if (type.family == FAMILY_DECIMAL)
        type.length = 1 + MAX(type.whole_digits, 1) + (type.scale ? 1 + type.scale : 0);
    else if (type.scale)
        type.length += 1 + MIN(type.scale, 6);
    return type;
}

bool source_type_holds(const SourceType *wider, const SourceType *narrower)
{
    bool same = wider->family == narrower->family;
    switch (wider->family) {
    case FAMILY_INTEGER:
        return same && wider->least <= narrower->least && wider->most >= narrower->most;
    case FAMILY_DECIMAL:
        return (same || narrower->family == FAMILY_INTEGER) && wider->scale >= narrower->scale &&
               wider->whole_digits >= narrower->whole_digits;
    case FAMILY_FLOAT:
        return same && (narrower->single || !wider->single);
    case FAMILY_TEXT:
    case FAMILY_BINARY:
        return same && wider->length >= narrower->length && (wider->wide || !narrower->wide);
    case FAMILY_TIME:
        return same && wider->scale >= narrower->scale;
    case FAMILY_DATETIME:
        return (same || narrower->family == FAMILY_DATE) && wider->scale >= narrower->scale &&
               (wider->zoned || !narrower->zoned);
    default:
        return same;
    }
}

char *column_type_text(const Column *column)
{
    const Known *known = find_known(column->type_name);
    switch (known ? known->arguments : TAKES_NOTHING) {
    case TAKES_LENGTH:
        return column->max_length < 0 ? g_strdup_printf("%s(max)", known->name)
                                      : g_strdup_printf("%s(%d)", known->name, source_type(column).length);
    case TAKES_SCALE:
        return g_strdup_printf("%s(%d)", known->name, column->scale);
    case TAKES_PRECISION:
        return g_strdup_printf("%s(%d,%d)", known->name, column->precision, column->scale);
    default:
        return g_strdup(g_strcmp0(column->type_name, "timestamp") == 0 ? "rowversion" : column->type_name);
    }
}

char *column_declaration(const Column *column)
{
    g_autofree char *type = column_type_text(column);
    return column->collation ? g_strconcat(type, " COLLATE ", column->collation, NULL) : g_strdup(type);
}

Column *column_parse(const char *name, const char *type)
{
    g_auto(GStrv) parts = g_regex_split_simple("^([a-z_2]+)(?:\\((max|[0-9]{1,4})(?:,([0-9]{1,2}))?\\))?"
                                               "(?: COLLATE ([A-Za-z0-9_]+))?()\\z",
                                               g_utf8_validate(type, -1, NULL) ? type : "", 0, 0);
    if (g_strv_length(parts) < 6)
        return NULL;
    const Known *known = find_known(strcmp(parts[1], "rowversion") == 0 ? "timestamp" : parts[1]);
    if (!known || (known->arguments == TAKES_NOTHING) != !*parts[2])
        return NULL;

    bool unlimited = strcmp(parts[2], "max") == 0;
    int first = (int)g_ascii_strtoll(parts[2], NULL, 10), second = (int)g_ascii_strtoll(parts[3], NULL, 10);
    g_autoptr(Column) column = g_new0(Column, 1);
    column->name = g_strdup(name);
    column->type_name = g_strdup(known->name);
    column->collation = *parts[4] ? g_strdup(parts[4]) : NULL;
    column->readable = true;
    bool valid = true;
    if (known->arguments == TAKES_LENGTH) {
        column->max_length = unlimited ? -1 : first * (known->type.wide ? 2 : 1);
        valid = column->max_length != 0 && column->max_length <= 8000;
    } else if (known->arguments == TAKES_SCALE) {
        column->scale = first;
        valid = first <= 7;
    } else if (known->arguments == TAKES_PRECISION) {
        column->precision = first;
        column->scale = second;
        valid = first >= 1 && first <= 38 && second <= first;
    }
    return valid ? g_steal_pointer(&column) : NULL;
}
