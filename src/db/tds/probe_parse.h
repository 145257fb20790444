/* Reads what a server sends before any login. None of it is trusted. */
#ifndef CTSYNC_DB_TDS_PROBE_PARSE_H
#define CTSYNC_DB_TDS_PROBE_PARSE_H
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The TCP port in SQL Browser's reply about one instance; 0 if it names none. */
int browser_reply_port(const uint8_t *reply, size_t length);

typedef enum { ENCRYPT_LOGIN_ONLY, ENCRYPT_ON, ENCRYPT_NOT_SUPPORTED, ENCRYPT_REQUIRED } Encryption;

typedef struct {
    int major;
    Encryption encryption;
} Prelogin;

bool prelogin_parse(const uint8_t *payload, size_t length, Prelogin *into);
#endif
