#include "ui/launcher/hosting.h"

#include "ui/app/pipeline_link.h"
#include "ui/launcher/passwords.h"
#include "ui/widgets/app.h"

void hosting_begin(Config *config)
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
        passwords_ask(config, hosting_begin);
}
