/* A host that is accepted goes into FreeTDS's settings and into the saved file, so it must be nothing but a
 * host. */
#include "config/endpoint.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(Endpoint) endpoint = { 0 }, again = { 0 };
    if (!address_parse(text, &endpoint, NULL))
        return 0;
    g_assert(host_name_valid(endpoint.host) && endpoint.port >= 0 && endpoint.port <= UINT16_MAX);
    g_assert(address_parse(endpoint.host, &again, NULL) && g_str_equal(again.host, endpoint.host) &&
             !again.port);
    return 0;
}
