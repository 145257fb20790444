#include "db/tds/probe_parse.h"

enum { BROWSER_RESPONSE = 5, BROWSER_HEADER = 3 };
enum { OPTION_VERSION = 0, OPTION_ENCRYPTION = 1, OPTION_END = 255, OPTION_SIZE = 5 };
enum { RECORD_HEADER = 5, RECORD_ALERT = 21, RECORD_HANDSHAKE = 22 };
enum { MESSAGE_HEADER = 4, MESSAGE_SERVER_HELLO = 2, MESSAGE_CERTIFICATE = 11 };

static size_t big_endian(const uint8_t *at, int bytes)
{
    size_t value = 0;
    for (int i = 0; i < bytes; i++)
        value = value << 8 | at[i];
    return value;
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
        size_t offset = big_endian(payload + at + 1, 2), size = big_endian(payload + at + 3, 2);
        if (offset + size > length)
            return false;
        if (payload[at] == OPTION_VERSION && size)
            into->major = payload[offset];
        if (payload[at] == OPTION_ENCRYPTION && size)
            into->encryption = payload[offset] & 3;
    }
    return false;
}

static bool read_messages(const uint8_t *messages, size_t length, ServerHello *into)
{
    for (size_t at = 0; length - at >= MESSAGE_HEADER;) {
        const uint8_t *body = messages + at + MESSAGE_HEADER;
        size_t size = big_endian(messages + at + 1, 3);
        if (size > length - at - MESSAGE_HEADER)
            return false;
        if (messages[at] == MESSAGE_CERTIFICATE && size > 6)
            into->certificate = g_bytes_new(body + 6, MIN(big_endian(body + 3, 3), size - 6));
        if (messages[at] != MESSAGE_SERVER_HELLO || size < 2)
            return true;
        into->version = (int)big_endian(body, 2);
        at += MESSAGE_HEADER + size;
    }
    return false;
}

bool server_hello_parse(const uint8_t *records, size_t length, ServerHello *into)
{
    *into = (ServerHello){ 0 };
    g_autoptr(GByteArray) messages = g_byte_array_new();
    for (size_t at = 0; length - at >= RECORD_HEADER;) {
        const uint8_t *body = records + at + RECORD_HEADER;
        size_t size = big_endian(records + at + 3, 2);
        if (size > length - at - RECORD_HEADER)
            break;
        if (records[at] == RECORD_ALERT && size >= 2)
            into->alert = body[1];
        if (records[at] == RECORD_HANDSHAKE)
            g_byte_array_append(messages, body, size);
        at += RECORD_HEADER + size;
    }
    return read_messages(messages->data, messages->len, into) || into->alert;
}
