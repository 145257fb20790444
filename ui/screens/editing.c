#include "ui/screens/editing.h"

#include "control/address.h"
#include "ui/screens/launch.h"
#include "ui/screens/orders.h"
#include "ui/screens/passwords.h"
#include "ui/session.h"

/* A reload cannot carry a password that was typed, nor move the pipeline to another target. */
static bool needs_restart(const Config *before, const Config *saved)
{
    g_autofree char *was = address_file_name(before, ""), *is = address_file_name(saved, "");
    const Endpoint *now[] = { &saved->source, &saved->target },
                   *then[] = { &before->source, &before->target };
    for (size_t i = 0; i < G_N_ELEMENTS(now); i++)
        if (now[i]->password && !now[i]->password_env && !now[i]->password_file && then[i]->password &&
            !endpoint_equal(now[i], then[i]))
            return true;
    return !g_str_equal(was, is);
}

static void on_saved(Config *saved, void *owner)
{
    if (session_running() && needs_restart(session_config(), saved)) {
        passwords_ask(saved, launch_replacing, NULL);
        return;
    }
    session_set_config(saved);
    if (session_running())
        order_reload(owner);
}

void editing_open(void *owner, WizardPart part, const char *entity)
{
    g_autoptr(Config) config = passwords_reload(session_config(), true);
    if (config)
        wizard_open(config, part, entity, on_saved, owner);
}
