#include "ui/offline.h"

#include "checks/pipeline.h"
#include "engine/engine.h"
#include "engine/inquiry.h"
#include "model/text.h"

#include <glib/gi18n.h>

static void answer_with(Request *request, json_t *result, Finding *why)
{
    if (result)
        request_succeed(request, result);
    else
        request_fail(request, why);
}

static void status(const Config *config, Request *request)
{
    Finding *why = NULL;
    json_t *result = engine_saved_status(config, request->stop, &why);
    answer_with(request, result, why);
}

static void health(const Config *config, Request *request)
{
    Finding *why = NULL;
    json_t *result = source_health(config, request->stop, &why);
    answer_with(request, result, why);
}

static void check(const Config *config, Request *request)
{
    g_autoptr(GPtrArray) findings = check_pipeline(config, request->stop);
    json_t *list = json_array();
    for (guint i = 0; i < findings->len; i++)
        json_array_append_new(list, finding_to_json(findings->pdata[i]));
    request_succeed(request, json_pack("{so}", "findings", list));
}

void offline_answer(const Config *config, Request *request)
{
    static const struct {
        const char *name;
        void (*answer)(const Config *config, Request *request);
    } inquiries[] = {
        { "status", status },         { "health", health },   { "check", check },
        { "verify", inquire_verify }, { "row", inquire_row }, { "changes", inquire_changes },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(inquiries); i++) {
        if (g_str_equal(inquiries[i].name, member_text(request->command, "command"))) {
            inquiries[i].answer(config, request);
            return;
        }
    }
    request_fail(request,
                 finding_advice(finding_new("not-running", _("The pipeline does not run on this machine.")),
                                _("The command :run starts it.")));
}
