#include "model/value_parse.h"

#include "common/charset.h"
#include "model/value_format.h"

#include <math.h>
#include <string.h>

static bool accept(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

static void push_digit(Value *value, int digit)
{
    uint64_t lower = (value->decimal.low & UINT32_MAX) * 10 + (uint64_t)digit;
    uint64_t upper = (value->decimal.low >> 32) * 10 + (lower >> 32);
    value->decimal.high = value->decimal.high * 10 + (upper >> 32);
    value->decimal.low = upper << 32 | (lower & UINT32_MAX);
}

static bool parse_number(const SourceType *type, const char *at, Value *value)
{
    *value = (Value){ .kind = VALUE_DECIMAL, .decimal = { .scale = (uint8_t)type->scale } };
    value->decimal.negative = accept(&at, '-');
    if (!g_ascii_isdigit(at[*at == '.']))
        return false;
    at += strspn(at, "0");
    for (int count = 0; g_ascii_isdigit(*at); at++) {
        if (++count > type->whole_digits)
            return false;
        push_digit(value, *at - '0');
    }
    accept(&at, '.');
    for (int place = 0; place < type->scale; place++)
        push_digit(value, g_ascii_isdigit(*at) ? *at++ - '0' : 0);
    if (at[strspn(at, "0")])
        return false;

    uint64_t low = value->decimal.low;
    bool negative = value->decimal.negative;
    if (type->most &&
        (value->decimal.high || low > (negative ? 0 - (uint64_t)type->least : (uint64_t)type->most)))
        return false;
    if (type->family == FAMILY_INTEGER)
        *value = (Value){ .kind = VALUE_INTEGER, .integer = (int64_t)(negative ? 0 - low : low) };
    return true;
}

static bool parse_float(const SourceType *type, const char *text, Value *value)
{
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    if (type->single)
        number = (float)number;
    *value = (Value){ .kind = VALUE_FLOAT, .real = number };
    return end != text && !*end && isfinite(number);
}

static bool read_digits(const char **at, int count, int most, int *number)
{
    for (*number = 0; count > 0; count--, (*at)++) {
        if (!g_ascii_isdigit(**at))
            return false;
        *number = *number * 10 + **at - '0';
    }
    return *number <= most;
}

static bool read_date(const char **at, int32_t *days)
{
    int year, month, day;
    if (!read_digits(at, 4, 9999, &year) || !accept(at, '-') || !read_digits(at, 2, 12, &month) ||
        !accept(at, '-') || !read_digits(at, 2, 31, &day) ||
        !g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year))
        return false;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)day, (GDateMonth)month, (GDateYear)year);
    *days = (int32_t)g_date_get_julian(&date) - JULIAN_1900;
    return true;
}

static bool read_minutes(const char **at, int most_hours, int *minutes)
{
    int hour, minute;
    if (!read_digits(at, 2, most_hours, &hour) || !accept(at, ':') || !read_digits(at, 2, 59, &minute))
        return false;
    *minutes = hour * 60 + minute;
    return true;
}

static bool read_time(const char **at, int64_t *ticks)
{
    int minutes, second = 0;
    if (!read_minutes(at, 23, &minutes) || (accept(at, ':') && !read_digits(at, 2, 59, &second)))
        return false;
    *ticks = (minutes * 60 + second) * TICKS_PER_SECOND;
    if (accept(at, '.'))
        for (int place = 1; place <= 7 && g_ascii_isdigit(**at); place++)
            *ticks += (*(*at)++ - '0') * ticks_per_unit(place);
    return true;
}

static bool read_offset(const char **at, Value *value)
{
    accept(at, ' ');
    int sign = accept(at, '+') ? 1 : -accept(at, '-'), minutes = 0;
    if (!sign)
        accept(at, 'Z');
    else if (!read_minutes(at, 14, &minutes))
        return false;
    int64_t ticks = TICKS_PER_DAY + value->moment.ticks - sign * minutes * 60 * TICKS_PER_SECOND;
    value->moment.offset = (int16_t)(sign * minutes);
    value->moment.days += (int32_t)(ticks / TICKS_PER_DAY) - 1;
    value->moment.ticks = ticks % TICKS_PER_DAY;
    return minutes <= 14 * 60;
}

static bool in_range(const Column *column, int32_t days, int64_t ticks)
{
    enum { DAY_1753_01_01 = -53690, DAY_2079_06_06 = 65535 };
    int64_t millisecond = ticks / ticks_per_unit(3) % 10;
    if (strcmp(column->type_name, "datetime") == 0)
        return days >= DAY_1753_01_01 && (millisecond == 0 || millisecond == 3 || millisecond == 7);
    if (strcmp(column->type_name, "smalldatetime") == 0)
        return days >= 0 && days <= DAY_2079_06_06 && ticks % (60 * TICKS_PER_SECOND) == 0;
    return days > -JULIAN_1900 && days <= LAST_DAY && (ticks == 0 || strcmp(column->type_name, "date") != 0);
}

static bool parse_moment(const Column *column, const SourceType *type, const char *at, Value *value)
{
    *value = (Value){ .kind = VALUE_MOMENT, .moment = { 0 } };
    if (type->family != FAMILY_TIME && !read_date(&at, &value->moment.days))
        return false;
    bool timed = type->family == FAMILY_TIME || accept(&at, ' ') || accept(&at, 'T');
    if ((timed && !read_time(&at, &value->moment.ticks)) || (type->zoned && !read_offset(&at, value)))
        return false;
    return !*at && value->moment.ticks % ticks_per_unit(type->scale) == 0 &&
           in_range(column, value->moment.days, value->moment.ticks);
}

/* Replaces the text by the bytes that it spells. */
static bool unhex(GString *text, const char *skipped)
{
    size_t count = 0;
    for (size_t i = g_ascii_strncasecmp(text->str, "0x", 2) == 0 ? 2 : 0; i < text->len; i++) {
        if (strchr(skipped, text->str[i]))
            continue;
        int high = g_ascii_xdigit_value(text->str[i]), low = g_ascii_xdigit_value(text->str[i + 1]);
        if (high < 0 || low < 0)
            return false;
        text->str[count++] = (char)(high << 4 | low);
        i++;
    }
    g_string_truncate(text, count);
    return true;
}

static bool borrow(ValueKind kind, const GString *text, Value *value)
{
    *value = (Value){ .kind = kind, .bytes = { (const uint8_t *)text->str, text->len } };
    return true;
}

static bool parse_guid(GString *text, Value *value)
{
    uint8_t wire[16];
    if (!unhex(text, "{-}") || text->len != sizeof wire)
        return false;
    guid_swap((const uint8_t *)text->str, wire);
    memcpy(text->str, wire, sizeof wire);
    return borrow(VALUE_GUID, text, value);
}

static bool text_fits(const SourceType *type, const GString *text)
{
    size_t length = text->len, characters = 0;
    while (length && text->str[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < length; i++)
        characters += (text->str[i] & 0xC0) != 0x80;
    return characters <= (size_t)type->length && utf8_valid(text->str, text->len);
}

bool value_parse(const Column *column, GString *text, Value *value)
{
    SourceType type = source_type(column);
    if (type.family != FAMILY_TEXT && strlen(text->str) != text->len)
        return false;
    switch (type.family) {
    case FAMILY_INTEGER:
    case FAMILY_DECIMAL:
        return parse_number(&type, text->str, value);
    case FAMILY_FLOAT:
        return parse_float(&type, text->str, value);
    case FAMILY_DATE:
    case FAMILY_TIME:
    case FAMILY_DATETIME:
        return parse_moment(column, &type, text->str, value);
    case FAMILY_BINARY:
        return unhex(text, "") && text->len <= (size_t)type.length && borrow(VALUE_BYTES, text, value);
    case FAMILY_GUID:
        return parse_guid(text, value);
    case FAMILY_HIERARCHY:
        return g_regex_match_simple("^/(-?[0-9]{1,15}(\\.-?[0-9]{1,15})*+/)*+\\z", text->str, G_REGEX_RAW,
                                    0) &&
               text_fits(&type, text) && borrow(VALUE_TEXT, text, value);
    default:
        return text_fits(&type, text) && borrow(VALUE_TEXT, text, value);
    }
}

char *value_format(const SourceType *type, const Value *value)
{
    char text[FORMAT_ROOM], *end = text;
    bool cut;
    if (value->kind == VALUE_INTEGER || value->kind == VALUE_DECIMAL) {
        end = format_decimal(end, value, type->scale, &cut);
    } else if (value->kind == VALUE_FLOAT) {
        end = format_double_briefly(end, value->real);
    } else if (value->kind == VALUE_GUID) {
        end = format_guid(end, value->bytes.data);
    } else if (value->kind == VALUE_MOMENT) {
        if (type->family != FAMILY_TIME)
            end = format_date(end, value->moment.days);
        if (type->family == FAMILY_DATETIME)
            *end++ = 'T';
        if (type->family != FAMILY_DATE)
            end = format_time(end, value->moment.ticks, type->scale);
        if (type->zoned)
            end = g_stpcpy(end, "+00:00");
    }
    return g_strndup(text, (gsize)(end - text));
}
