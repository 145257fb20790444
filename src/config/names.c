#include "config/names.h"

#include "config/file.h"

#include <arpa/inet.h>
#include <glib/gi18n.h>
#include <string.h>

enum { LONGEST_NAME = 128, LONGEST_HOST = 240, LONGEST_INSTANCE = 32 };

/* Takes one part, plain or in brackets or double quotes, up to a dot or the end. NULL when it is malformed.
 */
static char *take_part(const char **text)
{
    const char *at = *text + strspn(*text, " \t");
    if (*at != '[' && *at != '"') {
        *text = at + strcspn(at, ".");
        g_autofree char *plain = g_strchomp(g_strndup(at, *text - at));
        return *plain ? g_steal_pointer(&plain) : NULL;
    }
    char closer = *at++ == '[' ? ']' : '"';
    g_autoptr(GString) part = g_string_new(NULL);
    for (; *at && (*at != closer || at[1] == closer); at += *at == closer ? 2 : 1)
        g_string_append_c(part, *at);
    if (!*at || !part->len)
        return NULL;
    *text = at + 1 + strspn(at + 1, " \t");
    return **text && **text != '.' ? NULL : g_string_free(g_steal_pointer(&part), FALSE);
}

/* Leaves schema NULL for a name of one part. */
static bool split_name(const char *text, char **schema, char **table)
{
    *table = g_utf8_validate(text, -1, NULL) ? take_part(&text) : NULL;
    if (*table && *text) {
        text++;
        *schema = *table;
        *table = take_part(&text);
    }
    return *table && !*text;
}

bool table_name_parse(const char *text, char **schema, char **table, GError **error)
{
    g_autofree char *first = NULL, *second = NULL;
    if (!split_name(text, &first, &second))
        return config_refuse(error,
                             _("\"%s\" is not a table name. Write schema.table, with brackets around a part "
                               "that holds a dot."),
                             text);
    if (g_utf8_strlen(second, -1) > LONGEST_NAME || (first && g_utf8_strlen(first, -1) > LONGEST_NAME))
        return config_refuse(error, _("A name in SQL Server has at most %d characters."), LONGEST_NAME);
    *schema = first ? g_steal_pointer(&first) : g_strdup("dbo");
    *table = g_steal_pointer(&second);
    return true;
}

static void append_part(GString *name, const char *part)
{
    if (*part && !strpbrk(part, ".[]\"*?") && !g_ascii_isspace(*part) &&
        !g_ascii_isspace(part[strlen(part) - 1])) {
        g_string_append(name, part);
        return;
    }
    g_autoptr(GString) inside = g_string_new(part);
    g_string_replace(inside, "]", "]]", 0);
    g_string_append_printf(name, "[%s]", inside->str);
}

char *table_name_format(const char *schema, const char *table)
{
    GString *name = g_string_new(NULL);
    append_part(name, schema);
    g_string_append_c(name, '.');
    append_part(name, table);
    return g_string_free(name, FALSE);
}

static bool part_matches(const char *pattern, bool literal, const char *name)
{
    g_autofree char *wanted = g_utf8_strdown(pattern, -1), *folded = g_utf8_strdown(name, -1);
    return literal ? g_str_equal(wanted, folded) : g_pattern_match_simple(wanted, folded);
}

/* In brackets, * and ? are themselves, so that a table's own name never means other tables too. */
static bool starts_quoted(const char *text)
{
    text += strspn(text, " \t");
    return *text == '[' || *text == '"';
}

bool table_name_matches(const char *pattern, const char *schema, const char *table)
{
    g_autofree char *first = NULL, *second = NULL;
    if (!split_name(pattern, &first, &second))
        return false;
    if (!first)
        return part_matches(second, starts_quoted(pattern), table);
    const char *dot = pattern;
    g_free(take_part(&dot));
    return part_matches(first, starts_quoted(pattern), schema) &&
           part_matches(second, starts_quoted(dot + 1), table);
}

bool host_name_valid(const char *host)
{
    return host && *host && strlen(host) <= LONGEST_HOST &&
           !host[strspn(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:%")];
}

/* Cuts the text at the mark, and returns what followed it. */
static char *cut_at(char *mark)
{
    if (!mark)
        return NULL;
    *mark = '\0';
    return g_strstrip(mark + 1);
}

static char *port_mark(char *address)
{
    char *comma = strchr(address, ','), *colon = strrchr(address, ':');
    if (comma || !colon)
        return comma;
    const char *bracket = strchr(address, ']');
    return (bracket ? colon > bracket : colon == strchr(address, ':')) ? colon : NULL;
}

static bool is_ipv6(const char *host)
{
    g_autofree char *without_zone = g_strndup(host, strcspn(host, "%"));
    return inet_pton(AF_INET6, without_zone, &(struct in6_addr){ 0 }) == 1;
}

bool address_parse(const char *text, Endpoint *into, GError **error)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    char *host = copy;
    if (g_ascii_strncasecmp(host, "tcp:", 4) == 0 && host[4 + strspn(host + 4, G_CSET_DIGITS)])
        host += 4;
    const char *port_text = cut_at(port_mark(host)), *instance = cut_at(strchr(host, '\\'));
    g_strstrip(host);
    if (*host == '[' && g_str_has_suffix(host, "]"))
        cut_at(strrchr(++host, ']'));

    guint64 port = 0;
    if (port_text && !g_ascii_string_to_unsigned(port_text, 10, 1, UINT16_MAX, &port, NULL))
        return config_refuse(error, _("The port in \"%s\" must be a number from 1 to 65535."), text);
    bool local = g_str_equal(host, ".") || g_ascii_strcasecmp(host, "(local)") == 0;
    bool odd_colon = strchr(host, ':') && !is_ipv6(host);
    if ((!local && !host_name_valid(host)) || odd_colon ||
        (instance && (!*instance || strlen(instance) > LONGEST_INSTANCE || strpbrk(instance, "\\,:; \t\n"))))
        return config_refuse(
            error, _("\"%s\" is not a server address. Write host, host,port or host\\instance."), text);

    g_free(into->host);
    into->host = g_strdup(local ? "localhost" : host);
    g_free(into->instance);
    into->instance = g_strdup(instance);
    if (port)
        into->port = (int)port;
    return true;
}
