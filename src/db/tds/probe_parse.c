#include "db/tds/probe_parse.h"

enum { BROWSER_RESPONSE = 5, BROWSER_HEADER = 3 };
enum { OPTION_VERSION = 0, OPTION_ENCRYPTION = 1, OPTION_END = 255, OPTION_SIZE = 5 };

static size_t big_endian(const uint8_t *at)
{
    return at[0] << 8 | at[1];
}

int browser_reply_port(const uint8_t *reply, size_t length)
{
    if (length <= BROWSER_HEADER || reply[0] != BROWSER_RESPONSE)
        return 0;
    g_autofree char *text = g_strndup((const char *)reply + BROWSER_HEADER, length - BROWSER_HEADER);
    g_auto(GStrv) words = g_strsplit(text, ";", -1);
    guint64 port = 0;
    for (int i = 0; words[i] && words[i + 1]; i += 2)
        if (g_ascii_strcasecmp(words[i], "tcp") == 0 &&
            g_ascii_string_to_unsigned(words[i + 1], 10, 1, UINT16_MAX, &port, NULL))
            return (int)port;
    return 0;
}

bool prelogin_parse(const uint8_t *payload, size_t length, Prelogin *into)
{
    *into = (Prelogin){ .encryption = ENCRYPT_NOT_SUPPORTED };
    for (size_t at = 0; at < length; at += OPTION_SIZE) {
        if (payload[at] == OPTION_END)
            return at > 0;
        if (length - at < OPTION_SIZE)
            return false;
        size_t offset = big_endian(payload + at + 1), size = big_endian(payload + at + 3);
        if (offset + size > length)
            return false;
        if (payload[at] == OPTION_VERSION && size)
            into->major = payload[offset];
        if (payload[at] == OPTION_ENCRYPTION && size)
            into->encryption = payload[offset] & 3;
    }
    return false;
}
