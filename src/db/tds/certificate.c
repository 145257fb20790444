#include "db/tds/certificate.h"

#include <arpa/inet.h>
#include <glib/gi18n.h>
#include <string.h>

enum {
    TAG_UTC_TIME = 0x17,
    TAG_BMP_STRING = 0x1E,
    TAG_DNS_NAME = 0x82,
    TAG_ADDRESS = 0x87,
    TAG_VERSION = 0xA0,
    TAG_EXTENSIONS = 0xA3
};

/* The content of a DER element. Broken input reads as an empty one with the tag 0. */
typedef struct {
    int tag;
    const uint8_t *data;
    size_t length;
} Element;

static Element take(Element *from)
{
    Element rest = *from;
    from->length = 0;
    if (rest.length < 2)
        return (Element){ 0 };
    size_t length = rest.data[1], header = 2;
    if (length & 0x80) {
        header += length & 0x7F;
        if (header > MIN(rest.length, 5))
            return (Element){ 0 };
        length = 0;
        for (size_t i = 2; i < header; i++)
            length = length << 8 | rest.data[i];
    }
    if (length > rest.length - header)
        return (Element){ 0 };
    from->data += header + length;
    from->length = rest.length - header - length;
    return (Element){ rest.data[0], rest.data + header, length };
}

static bool holds(Element element, const void *data, size_t length)
{
    return length && element.length == length && memcmp(element.data, data, length) == 0;
}

static char *text_of(Element element)
{
    if (element.tag == TAG_BMP_STRING)
        return g_convert((const char *)element.data, (gssize)element.length, "UTF-8", "UTF-16BE", NULL, NULL,
                         NULL);
    return element.length ? g_utf8_make_valid((const char *)element.data, (gssize)element.length) : NULL;
}

static char *common_name(Element name)
{
    while (name.length) {
        Element set = take(&name), attribute = take(&set);
        if (holds(take(&attribute), "\x55\x04\x03", 3))
            return text_of(take(&attribute));
    }
    return NULL;
}

static void add_name(GPtrArray *names, char *name)
{
    if (name)
        g_ptr_array_add(names, name);
}

static void add_alternative_names(GPtrArray *names, Element extensions)
{
    for (Element list = take(&extensions); list.length;) {
        Element extension = take(&list), value = { 0 };
        if (!holds(take(&extension), "\x55\x1D\x11", 3))
            continue;
        while (extension.length)
            value = take(&extension);
        for (Element entries = take(&value); entries.length;) {
            Element entry = take(&entries);
            char address[INET6_ADDRSTRLEN];
            if (entry.tag == TAG_DNS_NAME)
                add_name(names, text_of(entry));
            if (entry.tag == TAG_ADDRESS && (entry.length == 4 || entry.length == 16))
                add_name(names, g_strdup(inet_ntop(entry.length == 4 ? AF_INET : AF_INET6, entry.data,
                                                   address, sizeof address)));
        }
    }
}

static bool covers(const GPtrArray *names, const char *host)
{
    const char *domain = strchr(host, '.');
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (g_ascii_strcasecmp(name, host) == 0 ||
            (*name == '*' && domain && g_ascii_strcasecmp(name + 1, domain) == 0))
            return true;
    }
    return false;
}

static bool has_passed(Element time)
{
    g_autofree char *digits = text_of(time);
    if (!digits)
        return false;
    g_autofree char *full = g_strconcat(time.tag != TAG_UTC_TIME ? ""
                                        : *digits < '5'          ? "20"
                                                                 : "19",
                                        digits, NULL);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *today = g_date_time_format(now, "%Y%m%d%H%M%SZ");
    return strcmp(full, today) < 0;
}

Finding *certificate_refusal(GBytes *der, const Endpoint *endpoint)
{
    Element file = { 0, g_bytes_get_data(der, NULL), g_bytes_get_size(der) };
    Element certificate = take(&file), fields = take(&certificate);
    if (take(&fields).tag == TAG_VERSION)
        take(&fields); /* the serial number */
    take(&fields);     /* the signature's algorithm */
    Element issuer = take(&fields), validity = take(&fields), subject = take(&fields);
    take(&validity); /* its beginning */

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    while (fields.length) {
        Element field = take(&fields);
        if (field.tag == TAG_EXTENSIONS)
            add_alternative_names(names, field);
    }
    if (!names->len)
        add_name(names, common_name(subject));

    bool nobody_vouches = holds(issuer, subject.data, subject.length) && !endpoint->ca_file;
    if (!nobody_vouches && names->len && !covers(names, endpoint->host)) {
        g_ptr_array_add(names, NULL);
        g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
        return finding_advice(
            finding_new(FINDING_SOURCE_CERTIFICATE_NAME,
                        _("The source's certificate is for the name %s, not for %s."), list, endpoint->host),
            _("Connect by a name in the certificate, or give the server a certificate for this name."));
    }
    if (!nobody_vouches && has_passed(take(&validity)))
        return finding_advice(
            finding_new(FINDING_SOURCE_CERTIFICATE_EXPIRED, _("The source's certificate has expired.")),
            _("Give the server a new certificate."));
    g_autofree char *signer = common_name(issuer);
    return finding_advice(
        finding_new(FINDING_SOURCE_CERTIFICATE_UNTRUSTED,
                    _("The source's certificate is signed by \"%s\", which is not a trusted CA."),
                    signer ? signer : ""),
        _("Name the CA's certificate in ca_file. Or set tls = \"trust\", which encrypts but lets anyone on "
          "the network pose as the server."));
}
