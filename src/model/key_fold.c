/* A fold that is too loose costs a look-up, and one that is too strict leaves a twin. Windows' sort tables
 * are not at hand, so every linguistic collation is folded as if it ignored case, accents, width and kana. */
#include "model/key_fold.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    uint64_t hash;
    gunichar previous;
    bool unversioned; /* from before the _90 and _100 collations */
    bool northern;    /* aa is å, ae is ä, w is v, y is ü */
    bool baltic;      /* y is i */
} Folder;

typedef struct {
    gunichar first, last;
} Range;

/* Scripts and letters that the oldest collations give no weight, so that they compare as nothing. */
static const Range unweighted_before_90[] = {
    { 0x01F6, 0x01F9 }, { 0x0218, 0x024F }, { 0x02A9, 0x02AF }, { 0x0370, 0x037F }, { 0x03F3, 0x0400 },
    { 0x040D, 0x040D }, { 0x0450, 0x0450 }, { 0x045D, 0x045D }, { 0x048A, 0x048F }, { 0x04FA, 0x052F },
    { 0x0700, 0x08FF }, { 0x0D80, 0x0DFF }, { 0x0F00, 0x109F }, { 0x1200, 0x1DFF }, { 0x1E9C, 0x1E9F },
    { 0x2C00, 0x2FFF }, { 0x31A0, 0x31FF }, { 0x3400, 0x4DFF }, { 0x9FA6, 0xABFF }, { 0x10000, 0x10FFFF },
};

/* Blocks that are newer than the sort tables of any collation. */
static const Range always_unweighted[] = {
    { 0x0524, 0x052F }, { 0x0800, 0x08FF }, { 0x18B0, 0x18FF }, { 0x1A20, 0x1AFF }, { 0x1B80, 0x1CFF },
    { 0x1E9C, 0x1E9D }, { 0x9FBC, 0x9FFF }, { 0xA4D0, 0xA7FF }, { 0xA880, 0xABFF }, { 0xD7B0, 0xD7FF },
};

/* Lower-case letters without a Unicode decomposition, by what they may equal. Arabic letters that carry a
 * hamza, and the kana vowels that a length mark stands for, are dropped. */
static const struct {
    const gunichar2 *letters, *plain;
} equivalents[] = {
    { u"ß", u"ss" },  { u"æ", u"ae" },   { u"œ", u"oe" },     { u"þ", u"th" },
    { u"ƀɓƃ", u"b" }, { u"ƈȼ", u"c" },   { u"ðđɖɗƌ", u"d" },  { u"ǝəɛɇ", u"e" },
    { u"ƒ", u"f" },   { u"ǥɠ", u"g" },   { u"ħ", u"h" },      { u"ɨɩ", u"i" },
    { u"ĸƙ", u"k" },  { u"łƚ", u"l" },   { u"ŋɲƞ", u"n" },    { u"øɔɵ", u"o" },
    { u"ƥ", u"p" },   { u"ŧƭʈƫ", u"t" }, { u"ʉʊ", u"u" },     { u"ʋ", u"v" },
    { u"ƴ", u"y" },   { u"ƶ", u"z" },    { u"ґғ", u"г" },     { u"ך", u"כ" },
    { u"ם", u"מ" },   { u"ן", u"נ" },    { u"ף", u"פ" },      { u"ץ", u"צ" },
    { u"ةه", u"ت" },  { u"ک", u"ك" },    { u"ءاٱوىيی", u"" }, { u"ぁあぃいぅうぇえぉお", u"" },
    { u"っ", u"つ" }, { u"ゃ", u"や" },  { u"ゅ", u"ゆ" },    { u"ょ", u"よ" },
    { u"ゎ", u"わ" }, { u"ゕ", u"か" },  { u"ゖ", u"け" },
};

/* FNV-1a, over whole characters. */
static uint64_t mix(uint64_t hash, uint32_t unit)
{
    return (hash ^ unit) * UINT64_C(0x100000001B3);
}

static uint64_t end_value(uint64_t hash)
{
    return mix(hash, UINT32_MAX);
}

uint64_t fold_exact(uint64_t hash, const char *data, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = mix(hash, (uint8_t)data[i]);
    return end_value(hash);
}

static uint64_t fold_padded(uint64_t hash, const char *data, size_t length, char padding)
{
    while (length && data[length - 1] == padding)
        length--;
    return fold_exact(hash, data, length);
}

uint64_t fold_binary(uint64_t hash, const char *data, size_t length)
{
    return fold_padded(hash, data, length, '\0');
}

static bool in_ranges(const Range *ranges, size_t count, gunichar c)
{
    for (size_t i = 0; i < count && ranges[i].first <= c; i++)
        if (c <= ranges[i].last)
            return true;
    return false;
}

static void add_plain(Folder *folder, gunichar c)
{
    gunichar previous = folder->previous;
    if (folder->northern) {
        c = c == 'w' ? 'v' : c == 'y' ? 'u' : c;
        if ((c == 'e' && (previous == 'a' || previous == 'o' || previous == 'u')) ||
            (c == 'a' && previous == 'a'))
            return;
    }
    folder->previous = c;
    folder->hash = mix(folder->hash, folder->baltic && c == 'y' ? 'i' : c);
}

static void add_ascii(Folder *folder, char c)
{
    if (g_ascii_isgraph(c) && c != '-' && c != '\'')
        add_plain(folder, (gunichar)g_ascii_tolower(c));
}

static void add_decomposed(Folder *folder, gunichar c)
{
    /* Through upper case, which joins the Turkish dotless i and the Greek final sigma to their kin. */
    c = g_unichar_isdigit(c) ? '0' + (gunichar)g_unichar_digit_value(c)
                             : g_unichar_tolower(g_unichar_toupper(c));
    if (c < 0x80) {
        add_ascii(folder, (char)c);
        return;
    }
    if (!g_unichar_isalnum(c) || g_unichar_type(c) == G_UNICODE_MODIFIER_LETTER)
        return;
    if (c >= 0x30A1 && c <= 0x30F6)
        c -= 0x60; /* katakana to hiragana */
    for (size_t i = 0; c < 0x3100 && i < G_N_ELEMENTS(equivalents); i++)
        for (const gunichar2 *letter = equivalents[i].letters; *letter; letter++)
            if (*letter == c) {
                for (const gunichar2 *plain = equivalents[i].plain; *plain; plain++)
                    add_plain(folder, *plain);
                return;
            }
    add_plain(folder, c);
}

static void add_character(Folder *folder, gunichar c)
{
    if (in_ranges(always_unweighted, G_N_ELEMENTS(always_unweighted), c) ||
        (folder->unversioned && in_ranges(unweighted_before_90, G_N_ELEMENTS(unweighted_before_90), c)))
        return;
    gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
    gsize count = g_unichar_fully_decompose(c, TRUE, parts, G_N_ELEMENTS(parts));
    for (gsize i = 0; i < count; i++)
        add_decomposed(folder, parts[i]);
}

static bool names_any(const char *collation, const char *const *words)
{
    for (; *words; words++)
        if (strstr(collation, *words))
            return true;
    return false;
}

uint64_t fold_text(uint64_t hash, const char *text, size_t length, const char *collation)
{
    static const char *const versions[] = { "_90_", "_100_", "_140_", NULL };
    static const char *const northern[] = { "Danish",       "Norw",      "Swedish",
                                            "Scandinavian", "Icelandic", "Estonian",
                                            "Sami",         "PhoneBook", NULL };
    static const char *const baltic[] = { "Latvian", "Lithuanian", NULL };
    collation = collation ? collation : "";
    if (strstr(collation, "_BIN"))
        return fold_padded(hash, text, length, ' ');

    Folder folder = { hash, 0, !names_any(collation, versions), names_any(collation, northern),
                      names_any(collation, baltic) };
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at))
        if (*at & 0x80)
            add_character(&folder, g_utf8_get_char(at));
        else
            add_ascii(&folder, *at);
    return end_value(folder.hash);
}
