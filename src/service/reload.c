#include "service/reload.h"

#include "service/socket/address.h"

#include <glib/gi18n.h>

static bool renew_password(Endpoint *endpoint, const Endpoint *before, GError **error)
{
    if (!endpoint_resolve_password(endpoint, error))
        return false;
    if (!endpoint->user) /* Kerberos takes no password */
        return true;
    /* A password that was typed goes only to the login that it was typed for. */
    if (!endpoint->password && g_strcmp0(endpoint->host, before->host) == 0 &&
        g_strcmp0(endpoint->user, before->user) == 0)
        endpoint->password = g_strdup(before->password);
    if (!endpoint->password)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    _("A running pipeline cannot ask for the password of %s. Set password_file."),
                    endpoint->user);
    return endpoint->password;
}

Config *reload_config(const Config *before, GError **error)
{
    if (!before->path) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    _("This pipeline has not been saved to a file."));
        return NULL;
    }
    g_autoptr(Config) config = config_load(before->path, error);
    if (!config)
        return NULL;
    g_autofree char *was = address_file_name(before, ""), *is = address_file_name(config, "");
    if (!g_str_equal(was, is)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    _("A different name or target makes it a different pipeline. Stop this one, then run the "
                      "new one."));
        return NULL;
    }
    if (!renew_password(&config->source, &before->source, error) ||
        !renew_password(&config->target, &before->target, error))
        return NULL;
    return g_steal_pointer(&config);
}
