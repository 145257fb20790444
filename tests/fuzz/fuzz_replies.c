/* What a server sends before the login: SQL Browser's reply, the prelogin reply, the TLS hello, the
 * certificate. */
#include "db/tds/certificate.h"
#include "db/tds/probe_parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int port = browser_reply_port(data, size);
    g_assert(port >= 0 && port <= UINT16_MAX);

    Prelogin prelogin;
    g_assert(!prelogin_parse(data, size, &prelogin) || prelogin.encryption <= ENCRYPT_REQUIRED);

    ServerHello hello;
    bool complete = server_hello_parse(data, size, &hello);
    g_autoptr(GBytes) found = hello.certificate, whole = g_bytes_new(data, size);
    g_assert(!found || (complete && g_bytes_get_size(found) < size));

    g_autoptr(Finding) finding = certificate_refusal(whole, &(Endpoint){ .host = "db.example.com" });
    g_assert(g_utf8_validate(finding->cause, -1, NULL));
    return 0;
}
