#include "ui/launcher/editing.h"

#include "common/text.h"
#include "service/socket/address.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/actions.h"
#include "ui/launcher/hosting.h"
#include "ui/launcher/passwords.h"

/* One edit is under way at a time. */
static struct {
    WizardPart part;
    char *entity;
    Config *before;
} editing;

/* A reload cannot carry a password that was typed, nor move the pipeline to another target. */
static bool needs_restart(const Config *before, const Config *saved)
{
    g_autofree char *was = address_file_name(before, ""), *is = address_file_name(saved, "");
    const Endpoint *now[] = { &saved->source, &saved->target },
                   *then[] = { &before->source, &before->target };
    for (size_t i = 0; i < G_N_ELEMENTS(now); i++)
        if (now[i]->password && !now[i]->password_env && !now[i]->password_file &&
            !endpoint_equal(now[i], then[i]))
            return true;
    return !g_str_equal(was, is);
}

static void on_saved(Config *saved, void *owner)
{
    g_autoptr(Config) before = g_steal_pointer(&editing.before);
    if (link_running() && needs_restart(before, saved)) {
        passwords_ask(saved, hosting_replace, NULL);
        return;
    }
    link_set_config(saved);
    if (link_running())
        action_reload(owner);
}

static void on_passwords(Config *config, void *owner)
{
    g_clear_pointer(&editing.before, config_unref);
    editing.before = config_ref(config);
    wizard_open(config, editing.part, editing.entity, on_saved, owner);
}

void editing_open(void *owner, WizardPart part, const char *entity)
{
    g_autoptr(Config) config = passwords_reload(link_config(), true);
    editing.part = part;
    text_replace(&editing.entity, g_strdup(entity));
    if (config)
        passwords_ask(config, on_passwords, owner);
}
