/* What a server sends before the login: SQL Browser's reply and the prelogin reply. */
#include "db/tds/probe_parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int port = browser_reply_port(data, size);
    g_assert(port >= 0 && port <= UINT16_MAX);

    Prelogin prelogin;
    g_assert(!prelogin_parse(data, size, &prelogin) || prelogin.encryption <= ENCRYPT_REQUIRED);
    return 0;
}
