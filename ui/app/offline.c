#include "ui/app/offline.h"

#include "query/query.h"
#include "service/saved_state.h"

#include <glib/gi18n.h>

/* A screen that attached to the pipeline has had no need of passwords so far. */
static bool know_password(Endpoint *endpoint, Finding **why)
{
    if (endpoint->password || (endpoint_resolve_password(endpoint, NULL) && endpoint->password))
        return true;
    return fail(why, finding_advice(finding_new(FINDING_PASSWORD_MISSING,
                                                _("The password of %s is not known."), endpoint->user),
                                    _("Quit, and open the pipeline again to be asked for it.")));
}

void offline_answer(const Config *config, Request *request)
{
    bool query = command_has(request->command->kind, COMMAND_QUERY);
    g_autoptr(Config) own = config_copy(config);
    Finding *why = NULL;
    if (!query && request->command->kind != COMMAND_STATUS) {
        why = finding_new(FINDING_NOT_RUNNING, _("The pipeline does not run on this machine."));
        request_fail(request, finding_advice(why, _("The command :run starts it.")));
    } else if (!know_password(&own->source, &why) || !know_password(&own->target, &why)) {
        request_fail(request, why);
    } else if (query) {
        query_answer(own, request);
    } else {
        g_autoptr(PipelineStatus) status = saved_status(own, request->cancel, &why);
        request_answer(request, struct_to_json(&status_codec, status), why);
    }
}
