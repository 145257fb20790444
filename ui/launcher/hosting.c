#include "ui/launcher/hosting.h"

#include "ui/app/pipeline_link.h"
#include "ui/launcher/passwords.h"
#include "ui/widgets/app.h"

#include <glib/gi18n.h>

static Config *successor;

void hosting_begin(Config *config, void *unused G_GNUC_UNUSED)
{
    link_set_config(config);
    if (link_attach())
        return;
    if (app_read_only())
        link_show_saved();
    else
        link_host();
}

void hosting_restart(void)
{
    /* Typed passwords are asked for again, since one of them may be why it was stopped. */
    g_autoptr(Config) config = passwords_reload(link_config(), false);
    if (config)
        passwords_ask(config, hosting_begin, NULL);
}

void hosting_replace(Config *config, void *unused G_GNUC_UNUSED)
{
    hosting_drop_successor();
    successor = config_ref(config);
    app_say(ROLE_PLAIN, _("Restarting the pipeline with the new connections..."));
    link_stop();
}

void hosting_drop_successor(void)
{
    g_clear_pointer(&successor, config_unref);
}

bool hosting_begin_successor(void)
{
    g_autoptr(Config) config = g_steal_pointer(&successor);
    if (config)
        hosting_begin(config, NULL);
    return config;
}
