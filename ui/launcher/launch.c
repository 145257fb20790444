#include "ui/launcher/launch.h"

#include "ui/app/pipeline_link.h"
#include "ui/dashboard/dashboard.h"
#include "ui/launcher/hosting.h"
#include "ui/launcher/passwords.h"
#include "ui/widgets/app.h"
#include "ui/wizard/wizard.h"

#include <glib/gi18n.h>

bool launch_needs_setup(const Config *config)
{
    return config->entities->len == 0 && !(config->include && *config->include);
}

static void show(Config *config, bool offer_start)
{
    app_quit();
    link_set_config(config);
    dashboard_open(offer_start);
    if (!link_attach())
        passwords_ask(config, hosting_begin, NULL);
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
