#include "ui/app/offline.h"

#include "common/text.h"
#include "query/query.h"
#include "service/remote_writer.h"

#include <glib/gi18n.h>

static void status(const Config *config, Request *request)
{
    Finding *why = NULL;
    json_t *result = writer_status(config, request->cancel, &why);
    request_answer(request, result, why);
}

static bool know_password(Endpoint *endpoint, Finding **why)
{
    if (endpoint->password || (endpoint_resolve_password(endpoint, NULL) && endpoint->password))
        return true;
    return fail(why, finding_advice(finding_new(FINDING_PASSWORD_MISSING,
                                                _("The password of %s is not known."), endpoint->user),
                                    _("Quit, and open the pipeline again to be asked for it.")));
}

/* A screen that attached to the pipeline has had no need of passwords so far. */
static void inquire(void (*answer)(const Config *config, Request *request), const Config *config,
                    Request *request)
{
    g_autoptr(Config) own = config_copy(config);
    Finding *why = NULL;
    if (know_password(&own->source, &why) && know_password(&own->target, &why))
        answer(own, request);
    else
        request_fail(request, why);
}

void offline_answer(const Config *config, Request *request)
{
    static const struct {
        const char *name;
        void (*answer)(const Config *config, Request *request);
    } inquiries[] = {
        { "status", status },       { "health", query_health }, { "check", query_check },
        { "verify", query_verify }, { "row", query_row },       { "changes", query_changes },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(inquiries); i++) {
        if (g_str_equal(inquiries[i].name, member_text(request->command, "command"))) {
            inquire(inquiries[i].answer, config, request);
            return;
        }
    }
    request_fail(request, finding_advice(finding_new(FINDING_NOT_RUNNING,
                                                     _("The pipeline does not run on this machine.")),
                                         _("The command :run starts it.")));
}
