#include "service/remote_writer.h"

#include "common/text.h"
#include "config/digest.h"
#include "engine/pipeline.h"
#include "service/caller.h"
#include "target/mysql/lease.h"
#include "target/mysql/state.h"

#include <glib/gi18n.h>

bool writer_compare(const Config *config, bool or_last, Cancel *cancel, Finding **difference, Finding **why)
{
    g_autoptr(Target) target = target_connect(&config->target, "status", cancel, why);
    g_autoptr(json_t) writer = NULL, caller = config_digest(config);
    bool running;
    if (!target || !lease_is_taken(target, config->name, &running, why) ||
        ((running || or_last) && !state_load_writer(target, config->name, &writer, why)))
        return false;
    if (!running) {
        g_autofree char *names = config_digest_differences(writer, caller);
        *difference = names ? finding_new(FINDING_NOT_RUNNING,
                                          _("The pipeline is not running, and when it last ran, these "
                                            "settings were different: %s."),
                                          names)
                            : NULL;
        return true;
    }
    *difference = caller_difference(caller, writer);
    if (finding_is(*difference, FINDING_FILE_EDITED))
        finding_advice(*difference, _("It runs on another host or as another user. Reload it there, with the "
                                      "same file."));
    return true;
}

json_t *writer_status(const Config *config, Cancel *cancel, Finding **why)
{
    g_autoptr(json_t) status = saved_status(config, cancel, why);
    Finding *difference = NULL;
    if (member_flag(status, "running") && !writer_compare(config, false, cancel, &difference, why))
        return NULL;
    json_status_add_finding(status, difference);
    return g_steal_pointer(&status);
}
