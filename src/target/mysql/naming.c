#include "target/mysql/naming.h"

#include <string.h>

#define MAX_CHARACTERS 64
#define MAX_FILE_BYTES 240 /* a table's name becomes a file's, with room for an extension */
#define HASH_DIGITS 8

static bool is_storable(gunichar c)
{
    return c <= 0xFFFF;
}

static int file_bytes(gunichar c)
{
    return c < 0x80 && (g_ascii_isalnum((char)c) || c == '_') ? 1 : 5;
}

static bool fits(const char *name, int most_bytes)
{
    if (!*name || !g_utf8_validate(name, -1, NULL) || g_ascii_isspace(name[strlen(name) - 1]))
        return false;
    int characters = 0, bytes = 0;
    for (const char *at = name; *at; at = g_utf8_next_char(at), characters++) {
        if (!is_storable(g_utf8_get_char(at)))
            return false;
        bytes += file_bytes(g_utf8_get_char(at));
    }
    return characters <= MAX_CHARACTERS && bytes <= most_bytes;
}

static bool has_reserved_prefix(const char *table)
{
    return g_ascii_strncasecmp(table, "_ctsync_", 8) == 0 || g_str_has_prefix(table, "#mysql50#");
}

bool name_fits_column(const char *name)
{
    return fits(name, G_MAXINT);
}

bool name_fits_table(const char *name)
{
    return fits(name, MAX_FILE_BYTES) && !has_reserved_prefix(name);
}

static char *with_hash(const char *wanted, int attempt, int most_bytes)
{
    g_autofree char *valid = g_utf8_make_valid(wanted, -1);
    GString *name = g_string_new(NULL);
    int characters = 1 + HASH_DIGITS, bytes = characters;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = is_storable(g_utf8_get_char(at)) ? g_utf8_get_char(at) : '_';
        bytes += file_bytes(c);
        if (++characters > MAX_CHARACTERS || bytes > most_bytes)
            break;
        g_string_append_unichar(name, c);
    }
    g_autofree char *seed = attempt ? g_strdup_printf("%s %d", wanted, attempt) : g_strdup(wanted);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    g_string_append_printf(name, "_%.*s", HASH_DIGITS, hash);
    return g_string_free(name, FALSE);
}

char *name_for_column(const char *wanted)
{
    return name_fits_column(wanted) ? g_strdup(wanted) : with_hash(wanted, 0, G_MAXINT);
}

char *name_for_table(const char *wanted)
{
    g_autofree char *name = g_strconcat(has_reserved_prefix(wanted) ? "t" : "", wanted, NULL);
    return name_fits_table(name) ? g_steal_pointer(&name) : with_hash(name, 0, MAX_FILE_BYTES);
}

char *name_folded(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    GString *folded = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at))
        g_string_append_unichar(folded, g_unichar_tolower(g_utf8_get_char(at)));
    return g_string_free(folded, FALSE);
}

bool names_equal(const char *a, const char *b)
{
    if (g_str_is_ascii(a) && g_str_is_ascii(b))
        return g_ascii_strcasecmp(a, b) == 0;
    g_autofree char *folded_a = name_folded(a), *folded_b = name_folded(b);
    return strcmp(folded_a, folded_b) == 0;
}

NameSet *name_set_new(void)
{
    static const char *const reserved[] = { "DB_ROW_ID", "DB_TRX_ID", "DB_ROLL_PTR", "FTS_DOC_ID" };
    NameSet *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        name_set_add(names, reserved[i]);
    return names;
}

bool name_set_add(NameSet *names, const char *name)
{
    return g_hash_table_add(names, name_folded(name));
}

char *name_set_claim(NameSet *names, const char *wanted)
{
    char *name = g_strdup(wanted);
    for (int attempt = 0; !name_fits_column(name) || !name_set_add(names, name); attempt++) {
        g_free(name);
        name = with_hash(wanted, attempt, G_MAXINT);
    }
    return name;
}
