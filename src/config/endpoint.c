#include "config/config.h"
#include "config/file.h"
#include "config/names.h"

#include <glib/gi18n.h>
#include <string.h>

enum { LONGEST_PASSWORD_FILE = 4096 };

static void forget_password(Endpoint *endpoint)
{
    if (endpoint->password)
        explicit_bzero(endpoint->password, strlen(endpoint->password));
    g_clear_pointer(&endpoint->password, g_free);
}

static char *setting_name(const Endpoint *endpoint, const char *key)
{
    return endpoint->group ? g_strconcat(endpoint->group, ".", key, NULL) : g_strdup(key);
}

bool endpoint_resolve_password(Endpoint *endpoint, GError **error)
{
    char *password;
    if (endpoint->password_env) {
        password = g_strdup(g_getenv(endpoint->password_env));
        g_autofree char *setting = setting_name(endpoint, "password_env");
        /* Only what is spelled as variables usually are is sure to be no password. */
        if (!password && g_regex_match_simple("^[A-Z]+(_[A-Z0-9]+)+$", endpoint->password_env, 0, 0))
            return config_refuse(error, _("The environment variable %s, which %s names, is not set."),
                                 endpoint->password_env, setting);
        if (!password)
            return config_refuse(error, _("The environment variable that %s names is not set."), setting);
    } else if (endpoint->password_file) {
        g_autofree char *setting = setting_name(endpoint, "password_file");
        password = config_read_text(endpoint->password_file, setting, LONGEST_PASSWORD_FILE, error);
        if (!password)
            return false;
        password[strcspn(password, "\r\n")] = '\0';
    } else {
        return true;
    }
    forget_password(endpoint);
    endpoint->password = password;
    return true;
}

const char *endpoint_find_pasted(const Endpoint *endpoint, GError **error)
{
    const struct {
        const char *key, *value;
        bool (*suspect)(const char *text);
    } settings[] = {
        { "instance", endpoint->instance, text_may_hold_password },
        { "socket", endpoint->socket, text_may_hold_password },
        { "database", endpoint->database, text_may_hold_password },
        { "user", endpoint->user, user_may_hold_password },
        { "ca_file", endpoint->ca_file, text_may_hold_password },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (!settings[i].value || !settings[i].suspect(settings[i].value))
            continue;
        config_refuse(
            error,
            _("The value of %s looks like a connection string, or like it holds a password. Give the "
              "server, the database, the user and the password each in its own place."),
            settings[i].key);
        return settings[i].key;
    }
    return NULL;
}

void endpoint_copy(Endpoint *into, const Endpoint *from)
{
    *into = *from;
    into->host = g_strdup(from->host);
    into->instance = g_strdup(from->instance);
    into->socket = g_strdup(from->socket);
    into->database = g_strdup(from->database);
    into->user = g_strdup(from->user);
    into->password = g_strdup(from->password);
    into->password_env = g_strdup(from->password_env);
    into->password_file = g_strdup(from->password_file);
    into->ca_file = g_strdup(from->ca_file);
}

bool endpoint_equal(const Endpoint *a, const Endpoint *b)
{
    return !g_strcmp0(a->host, b->host) && !g_strcmp0(a->instance, b->instance) && a->port == b->port &&
           !g_strcmp0(a->socket, b->socket) && !g_strcmp0(a->database, b->database) &&
           !g_strcmp0(a->user, b->user) && !g_strcmp0(a->password, b->password) &&
           !g_strcmp0(a->password_env, b->password_env) && !g_strcmp0(a->password_file, b->password_file) &&
           a->tls == b->tls && !g_strcmp0(a->ca_file, b->ca_file) &&
           a->public_key_retrieval == b->public_key_retrieval && endpoint_timeout(a) == endpoint_timeout(b);
}

char *endpoint_label(const Endpoint *endpoint)
{
    GString *label = g_string_new(endpoint->host && !endpoint->socket ? endpoint->host : "localhost");
    if (endpoint->instance)
        g_string_append_printf(label, "\\%s", endpoint->instance);
    if (endpoint->database)
        g_string_append_printf(label, "/%s", endpoint->database);
    return g_string_free(label, FALSE);
}

int endpoint_timeout(const Endpoint *endpoint)
{
    return endpoint->timeout_seconds > 0 ? endpoint->timeout_seconds : DEFAULT_TIMEOUT_SECONDS;
}

void endpoint_clear(Endpoint *endpoint)
{
    forget_password(endpoint);
    g_free(endpoint->host);
    g_free(endpoint->instance);
    g_free(endpoint->socket);
    g_free(endpoint->database);
    g_free(endpoint->user);
    g_free(endpoint->password_env);
    g_free(endpoint->password_file);
    g_free(endpoint->ca_file);
    *endpoint = (Endpoint){ 0 };
}
