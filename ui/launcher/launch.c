#include "ui/launcher/launch.h"

#include "ui/app/pipeline_link.h"
#include "ui/dashboard/dashboard.h"
#include "ui/launcher/passwords.h"
#include "ui/widgets/app.h"
#include "ui/wizard/wizard.h"

#include <glib/gi18n.h>

static Config *successor;

bool launch_needs_setup(const Config *config)
{
    return config->entities->len == 0 && !(config->include && *config->include);
}

static void begin(Config *config, void *unused G_GNUC_UNUSED)
{
    session_set_config(config);
    if (session_attach())
        return;
    if (app_read_only())
        session_show_saved();
    else
        session_host();
}

static void show(Config *config, bool offer_start)
{
    app_quit();
    session_set_config(config);
    dashboard_open(offer_start);
    if (!session_attach())
        passwords_ask(config, begin, NULL);
}

static void on_set_up(Config *saved, void *unused G_GNUC_UNUSED)
{
    show(saved, true);
}

void launch(Config *config)
{
    if (!launch_needs_setup(config))
        show(config, false);
    else if (app_read_only())
        app_say(ROLE_WARNING, _("This screen is read-only."));
    else
        wizard_open(config, WIZARD_SETUP, NULL, on_set_up, NULL);
}

void launch_again(void)
{
    /* Typed passwords are asked for again, since one of them may be why it was stopped. */
    g_autoptr(Config) config = passwords_reload(session_config(), false);
    if (config)
        passwords_ask(config, begin, NULL);
}

void launch_replacing(Config *config, void *unused G_GNUC_UNUSED)
{
    launch_drop_successor();
    successor = config_ref(config);
    app_say(ROLE_PLAIN, _("Restarting the pipeline with the new connections..."));
    session_stop();
}

void launch_drop_successor(void)
{
    g_clear_pointer(&successor, config_unref);
}

bool launch_successor(void)
{
    g_autoptr(Config) config = g_steal_pointer(&successor);
    if (config)
        begin(config, NULL);
    return config;
}
