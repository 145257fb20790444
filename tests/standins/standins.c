#include "tests/standins/standins.h"

void standins_reset(uint32_t seed)
{
    fibers_reset(seed);
    faults_reset();
    links_reset();
    memory_reset();
    scripted_reset();
}

Config *standins_config(const char *target_host, const char *settings)
{
    g_autofree char *text = g_strdup_printf(
        "name = \"test\";\n"
        "source = { host = \"source.invalid\"; database = \"shop\"; user = \"reader\"; timeout_seconds = 20; "
        "};\n"
        "target = { host = \"%s\"; database = \"replica\"; user = \"writer\"; timeout_seconds = 20; };\n%s",
        target_host, settings);
    g_autoptr(GError) error = NULL;
    Config *config = config_parse(text, "/test.conf", &error);
    if (!config)
        fibers_fail("%s", error->message);
    return config;
}
