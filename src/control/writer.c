#include "control/writer.h"

#include "config/digest.h"
#include "control/caller.h"
#include "engine/engine.h"
#include "model/text.h"
#include "target/lease.h"

#include <glib/gi18n.h>

bool writer_compare(const Config *config, Stop *stop, Finding **difference, Finding **why)
{
    g_autoptr(Target) target = target_connect(&config->target, "status", stop, why);
    g_autoptr(json_t) running = NULL, caller = config_digest(config);
    if (!target || !lease_read_holder(target, config->name, &running, why))
        return false;
    *difference = caller_difference(caller, running);
    if (finding_is(*difference, "file-edited"))
        finding_advice(*difference, _("It runs on another host or as another user. Reload it there, with the "
                                      "same file."));
    return true;
}

json_t *writer_status(const Config *config, Stop *stop, Finding **why)
{
    g_autoptr(json_t) status = engine_saved_status(config, stop, why);
    Finding *difference = NULL;
    if (member_flag(status, "running") && !writer_compare(config, stop, &difference, why))
        return NULL;
    status_add_finding(status, difference);
    return g_steal_pointer(&status);
}
