#include "common/charset.h"

#include <glib.h>
#include <string.h>

struct Charset {
    int code_page;
    gunichar private_use; /* where Windows maps the undefined bytes from A0 up, in order */
    gsize prepared;
    bool double_byte, usable;
    char name[8];
    gunichar upper_half[128];
};

static Charset charsets[] = {
    { .code_page = CODE_PAGE_UTF16 },
    { .code_page = CODE_PAGE_UTF8 },
    { .code_page = 437 },
    { .code_page = 850 },
    { 874, .private_use = 0xF8C1 },
    { 932, .double_byte = true },
    { 936, .double_byte = true },
    { 949, .double_byte = true },
    { 950, .double_byte = true },
    { .code_page = 1250 },
    { .code_page = 1251 },
    { .code_page = 1252 },
    { 1253, .private_use = 0xF8F9 },
    { .code_page = 1254 },
    { 1255, .private_use = 0xF88D },
    { .code_page = 1256 },
    { 1257, .private_use = 0xF8FC },
    { .code_page = 1258 },
};

static bool is_open(GIConv converter)
{
    return converter && (intptr_t)converter != -1;
}

/* Byte by byte, since iconv would compose the letters and accents of pages 1255 and 1258. */
static void fill_upper_half(Charset *charset, GIConv converter)
{
    gunichar next_private = charset->private_use;
    for (unsigned code = 0x80; code <= 0xFF; code++) {
        char byte = (char)code;
        g_autofree char *text = g_convert_with_iconv(&byte, 1, converter, NULL, NULL, NULL);
        gunichar *character = &charset->upper_half[code - 0x80];
        if (text && *text)
            *character = g_utf8_get_char(text);
        else if (charset->code_page == 1255 && code == 0xCA)
            *character = 0x05BA;
        else
            *character = code < 0xA0 || !next_private ? code : next_private++;
    }
}

static void prepare(Charset *charset)
{
    charset->usable = charset->code_page == CODE_PAGE_UTF16 || charset->code_page == CODE_PAGE_UTF8;
    if (charset->usable)
        return;
    g_snprintf(charset->name, sizeof charset->name, "CP%d", charset->code_page);
    GIConv converter = g_iconv_open("UTF-8", charset->name);
    charset->usable = is_open(converter);
    if (!charset->usable)
        return;
    if (!charset->double_byte)
        fill_upper_half(charset, converter);
    g_iconv_close(converter);
}

const Charset *charset_find(int code_page)
{
    for (size_t i = 0; i < G_N_ELEMENTS(charsets); i++) {
        Charset *charset = &charsets[i];
        if (charset->code_page != code_page)
            continue;
        if (g_once_init_enter(&charset->prepared)) {
            prepare(charset);
            g_once_init_leave(&charset->prepared, 1);
        }
        return charset->usable ? charset : NULL;
    }
    return NULL;
}

size_t charset_room(const Charset *charset, size_t length)
{
    if (charset->code_page == CODE_PAGE_UTF16)
        return length / 2 * 3;
    return charset->code_page == CODE_PAGE_UTF8 ? length : length * 3;
}

bool utf8_valid(const char *text, size_t length)
{
    const char *end = text + length;
    for (const char *stop; !g_utf8_validate_len(text, (gsize)(end - text), &stop); text = stop + 1)
        if (*stop)
            return false;
    return true;
}

static ptrdiff_t decode_utf16(const uint8_t *bytes, size_t length, char *into)
{
    if (length % 2)
        return -1;
    char *out = into;
    for (size_t i = 0; i < length; i += 2) {
        gunichar unit = bytes[i] | (gunichar)bytes[i + 1] << 8;
        if (unit < 0x80) {
            *out++ = (char)unit;
            continue;
        }
        if (unit >= 0xD800 && unit <= 0xDFFF) {
            i += 2;
            gunichar low = i < length ? bytes[i] | (gunichar)bytes[i + 1] << 8 : 0;
            if (unit >= 0xDC00 || low < 0xDC00 || low > 0xDFFF)
                return -1;
            unit = 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00);
        }
        out += g_unichar_to_utf8(unit, out);
    }
    return out - into;
}

static void close_converters(void *data)
{
    GIConv *converters = data;
    for (size_t i = 0; i < G_N_ELEMENTS(charsets); i++)
        if (is_open(converters[i]))
            g_iconv_close(converters[i]);
    g_free(data);
}

static ptrdiff_t decode_double_byte(const Charset *charset, const uint8_t *bytes, size_t length, char *into)
{
    static GPrivate own_converters = G_PRIVATE_INIT(close_converters);
    GIConv *converters = g_private_get(&own_converters);
    if (!converters) {
        converters = g_new0(GIConv, G_N_ELEMENTS(charsets));
        g_private_set(&own_converters, converters);
    }
    GIConv *converter = &converters[charset - charsets];
    if (!is_open(*converter))
        *converter = g_iconv_open("UTF-8", charset->name);

    char *in = (char *)bytes, *out = into;
    gsize in_left = length, out_left = charset_room(charset, length);
    return is_open(*converter) && g_iconv(*converter, &in, &in_left, &out, &out_left) == 0 ? out - into : -1;
}

ptrdiff_t charset_decode(const Charset *charset, const uint8_t *bytes, size_t length, char *into)
{
    if (charset->code_page == CODE_PAGE_UTF16)
        return decode_utf16(bytes, length, into);

    uint8_t seen = 0;
    for (size_t i = 0; i < length; i++)
        seen |= bytes[i];
    if (seen < 0x80 || charset->code_page == CODE_PAGE_UTF8) {
        if (length)
            memcpy(into, bytes, length);
        return seen < 0x80 || utf8_valid(into, length) ? (ptrdiff_t)length : -1;
    }
    if (charset->double_byte)
        return decode_double_byte(charset, bytes, length, into);

    char *out = into;
    for (size_t i = 0; i < length; i++)
        if (bytes[i] < 0x80)
            *out++ = (char)bytes[i];
        else
            out += g_unichar_to_utf8(charset->upper_half[bytes[i] - 0x80], out);
    return out - into;
}

bool charset_round_trips(const Charset *charset, const uint8_t *bytes, size_t length, const char *text,
                         size_t text_length)
{
    if (!charset->double_byte || length == text_length)
        return true;
    gsize size = 0;
    g_autofree char *again = g_convert(text, (gssize)text_length, charset->name, "UTF-8", NULL, &size, NULL);
    return again && size == length && memcmp(again, bytes, length) == 0;
}
