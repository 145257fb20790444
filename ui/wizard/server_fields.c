/* A server's address and encryption. */
#include "ui/wizard/questions.h"

#include "common/text.h"
#include "config/endpoint.h"
#include "ui/widgets/dialog.h"

#include <glib/gi18n.h>
#include <string.h>

static int usual_port(const ServerFields *fields)
{
    return fields->target ? TARGET_DEFAULT_PORT : SOURCE_DEFAULT_PORT;
}

static char *address_text(const ServerFields *fields, const Endpoint *endpoint)
{
    if (endpoint->socket || !endpoint->host)
        return g_strdup(endpoint->socket);
    GString *text = g_string_new(NULL);
    g_string_printf(text, strchr(endpoint->host, ':') ? "[%s]" : "%s", endpoint->host);
    if (endpoint->instance)
        g_string_append_printf(text, "\\%s", endpoint->instance);
    if (endpoint->port && (endpoint->instance || endpoint->port != usual_port(fields)))
        g_string_append_printf(text, "%c%d", fields->target ? ':' : ',', endpoint->port);
    return g_string_free(text, FALSE);
}

void server_fields_add(ServerFields *fields, Form *form, const Endpoint *endpoint, bool target)
{
    fields->target = target;
    g_autofree char *address = address_text(fields, endpoint);
    fields->address = form_text(form, _("Server"), address, 0);
    form_note(form, "", ROLE_DIM,
              target ? _("host, host:port or a socket's path") : _("host, host,port or host\\instance"));
    fields->tls = form_choice(form, _("Encryption"));
    field_add_option(fields->tls, C_("encryption", "Verify"), NULL);
    field_add_option(fields->tls, C_("encryption", "Trust"), NULL);
    field_add_option(fields->tls, C_("encryption", "Off"), NULL);
    field_set_value(fields->tls, (int)endpoint->tls);
    fields->ca_file = form_text(form, _("CA file"), endpoint->ca_file, 30);
    field_set_hint(fields->ca_file, _("optional"));
    fields->risk = form_note(form, "", ROLE_WARNING, "");
}

void server_fields_update(const ServerFields *fields)
{
    TlsMode tls = field_value(fields->tls);
    field_show(fields->ca_file, tls == TLS_VERIFY);
    field_show(fields->risk, tls != TLS_VERIFY);
    field_set_text(fields->risk, tls == TLS_TRUST ? _("An impostor would go unnoticed.")
                                                  : _("Others on the network can read the data."));
}

static char *absolute_path(const FormField *field)
{
    g_autofree char *name = field_trimmed(field);
    bool at_home = name && g_str_has_prefix(name, "~/");
    return name ? g_canonicalize_filename(at_home ? name + 2 : name, at_home ? g_get_home_dir() : NULL)
                : NULL;
}

bool server_fields_read(const ServerFields *fields, Questions *page, Endpoint *endpoint)
{
    endpoint->tls = field_value(fields->tls);
    text_replace(&endpoint->ca_file, endpoint->tls == TLS_VERIFY ? absolute_path(fields->ca_file) : NULL);
    g_autofree char *address = field_trimmed(fields->address);
    if (!address)
        return questions_refuse(page, fields->address, _("Give the server's name or address."));
    if (fields->target && *address == '/') {
        text_replace(&endpoint->socket, g_steal_pointer(&address));
        return true;
    }
    g_auto(Endpoint) parts = { 0 };
    g_autoptr(GError) error = NULL;
    if (!address_parse(address, &parts, &error))
        return questions_refuse(page, fields->address, error->message);
    if (fields->target && parts.instance)
        return questions_refuse(page, fields->address,
                                _("MySQL has no named instances. Give a host and a port."));
    endpoint->port = parts.port || parts.instance ? parts.port : usual_port(fields);
    text_replace(&endpoint->host, g_steal_pointer(&parts.host));
    text_replace(&endpoint->instance, g_steal_pointer(&parts.instance));
    text_replace(&endpoint->socket, NULL);
    return true;
}

typedef struct {
    ServerFields *fields;
    Questions *page;
} Doubted;

static void on_ca_file(void *dialog)
{
    const Doubted *doubted = ((Dialog *)dialog)->data;
    app_close(dialog);
    form_focus(doubted->page->form, doubted->fields->ca_file);
}

static void on_trust(void *dialog)
{
    const Doubted *doubted = ((Dialog *)dialog)->data;
    app_close(dialog);
    field_set_value(doubted->fields->tls, TLS_TRUST);
    doubted->page->update(doubted->page);
    doc_clear(doubted->page->trouble);
    doubted->page->submit(doubted->page);
}

static void offer_trust(ServerFields *fields, Questions *page, const Finding *failure)
{
    Doubted doubted = { fields, page };
    Dialog *dialog =
        dialog_open(_("The certificate is not trusted"), g_memdup2(&doubted, sizeof doubted), g_free);
    doc_text(dialog->doc, ROLE_ERROR, failure->cause);
    doc_text(dialog->doc, ROLE_DIM, failure->evidence);
    doc_blank(dialog->doc);
    doc_itemf(
        dialog->doc, _("CA file"), "%s",
        _("The certificate, in PEM form, of the authority that signed the server's. It proves that this "
          "is the right server."));
    doc_itemf(dialog->doc, C_("encryption", "Trust"), "%s",
              _("Still encrypts, but accepts any certificate. Someone on the network could pose as the "
                "server, and read the passwords and the data."));
    form_button(dialog->form, _("Give a CA file"), on_ca_file);
    form_button(dialog->form, C_("encryption", "Trust"), on_trust);
    form_button(dialog->form, _("Cancel"), dialog_cancel);
}

void server_fields_explain(ServerFields *fields, Questions *page, const Finding *failure)
{
    doc_clear(page->trouble);
    doc_rewind(page->trouble);
    doc_finding(page->trouble, failure);
    if (!fields->address)
        return;
    if (finding_has(failure, TRAIT_CERTIFICATE) && app_is_top(page))
        offer_trust(fields, page, failure);
    else if (finding_has(failure, TRAIT_CA_FILE))
        form_focus(page->form, fields->ca_file);
    else if (finding_has(failure, TRAIT_TLS))
        form_focus(page->form, fields->tls);
    else if (!failure->code || finding_has(failure, TRAIT_ADDRESS))
        form_focus(page->form, fields->address);
}
