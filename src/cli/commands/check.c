#include "checks/pipeline.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "service/saved_state.h"

/* A second attempt would wait as long, or count as another failed login. */
static bool lost_a_server(const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++)
        if (((const Finding *)findings->pdata[i])->remedy == REMEDY_RECONNECT)
            return true;
    return false;
}

int run_check(Invocation *call)
{
    bool json = call->options.json;
    g_autoptr(Finding) failure = NULL;
    if (!passwords_resolve(call->config, PASSWORD_BOTH, call->cancel, &failure))
        return report_failure_as(json, call->config, failure);

    g_autoptr(GPtrArray) findings = check_pipeline(call->config, call->cancel);
    Finding *difference = pipeline_difference(call->config, call->cancel, deadline_after(ANSWER_SECONDS));
    g_auto(SavedState) saved = { 0 };
    if (!difference && !lost_a_server(findings) &&
        saved_state_read(&saved, call->config, call->cancel, NULL) && saved.running)
        difference = g_steal_pointer(&saved.difference);
    /* An edit is what people check before they reload. */
    if (difference && finding_is(difference, FINDING_FILE_EDITED))
        difference->severity = SEVERITY_TIP;
    if (difference)
        g_ptr_array_add(findings, difference);
    g_autoptr(json_t) listed = json_array();
    int status = EXIT_WELL;
    /* The worst come last, where the eye is when the output ends. */
    for (Severity severity = SEVERITY_OK; severity <= SEVERITY_ERROR; severity++) {
        for (guint i = 0; i < findings->len; i++) {
            const Finding *finding = findings->pdata[i];
            if (finding->severity != severity)
                continue;
            if (severity >= SEVERITY_WARNING)
                status = EXIT_ATTENTION;
            if (!json)
                print_finding(stdout, call->config, finding);
            else if (severity != SEVERITY_OK)
                json_array_append_new(listed, finding_to_json(finding));
        }
    }
    if (json) {
        g_autoptr(json_t) report = json_pack("{sO}", "findings", listed);
        print_json(report);
    }
    return status;
}
