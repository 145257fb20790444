/* What arrives on the socket, or is read from a stored command: any JSON, as each struct of the protocol. */
#include "protocol/event.h"
#include "protocol/status.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Codec *const codecs[] = { &command_codec, &command_result_codec, &status_codec,
                                           &event_codec };
    g_autoptr(json_t) json = json_loadb((const char *)data, size, JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++) {
        void *value = struct_from_json(codecs[i], json), *copy = struct_copy(codecs[i], value);
        struct_free(codecs[i], value);
        g_autoptr(json_t) written = struct_to_json(codecs[i], copy);
        void *again = struct_from_json(codecs[i], written);
        g_assert(structs_equal(codecs[i], copy, again));
        struct_free(codecs[i], again);
        struct_free(codecs[i], copy);
    }
    return 0;
}
