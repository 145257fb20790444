#include "cli/command.h"
#include "cli/output/report.h"
#include "cli/remote.h"
#include "common/text.h"
#include "service/caller.h"
#include "service/remote_writer.h"

static json_t *unknown_status(const Config *config, const Finding *why)
{
    return json_pack("{so sn sn ss s[o] s[]}", "pipeline", text_to_json(config->name), "running", "phase",
                     "health", "error", "findings", finding_to_json(why), "entities");
}

static json_t *find_status(Invocation *call, Finding **why)
{
    g_autoptr(json_t) command = json_command("status", NULL);
    g_autoptr(Finding) silence = NULL;
    json_t *status =
        pipeline_ask(call->config, command, call->cancel, deadline_after(ANSWER_SECONDS), &silence);
    if (status)
        return status;

    if (passwords_resolve_for_state(call->config, call->cancel, why))
        status = writer_status(call->config, call->cancel, why);
    if (!status)
        status = unknown_status(call->config, *why);
    /* A frozen process may still hold the lease, and so pass for a healthy writer. */
    if (finding_is(silence, FINDING_NO_ANSWER))
        json_status_add_finding(status, g_steal_pointer(&silence));
    return status;
}

int run_status(Invocation *call)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(json_t) status = find_status(call, &why);
    if (call->options.json) {
        print_json(status);
    } else {
        report_summary(status);
        report_entities(status);
        report_findings(stdout, call->config, status, SEVERITY_TIP);
    }
    if (why)
        return failure_status(why);
    bool well = member_flag(status, "running") && member_is(status, "health", "ok");
    return well ? EXIT_WELL : EXIT_ATTENTION;
}
