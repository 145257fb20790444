/* Every text is either refused with a line number or read, and its comments can always be placed. */
#include "config/config.h"
#include "config/document.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char servers[] = "source = { host = \"s\"; database = \"d\"; };\n"
                              "target = { host = \"m\"; database = \"d\"; user = \"u\"; };\n";

static void read_text(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_parse(text, "f.conf", &error);
    g_assert(config ? !error
                    : g_str_has_prefix(error->message, "f.conf:") && g_ascii_isdigit(error->message[7]));
    g_assert(config || !g_str_has_suffix(error->message, ": syntax error"));
    g_autoptr(Document) document = document_parse(text, "f.conf", NULL);
    g_autoptr(GHashTable) comments = document ? document_comments_by_place(document) : NULL;
    g_assert(comments || !config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!g_utf8_validate_len((const char *)data, size, NULL))
        return -1; /* config_load refuses these before they are parsed */
    g_autofree char *text = g_strndup((const char *)data, size),
                    *completed = g_strconcat(servers, text, NULL);
    read_text(text);
    read_text(completed);
    return 0;
}
