#include "cli/command.h"
#include "cli/output/report.h"
#include "cli/remote.h"
#include "service/saved_state.h"

static PipelineStatus *find_status(Invocation *call, Finding **why)
{
    g_autoptr(Finding) silence = NULL;
    g_autoptr(Client) client = client_connect(call->config);
    PipelineStatus *status =
        client ? remote_status(client, call->cancel, deadline_after(ANSWER_SECONDS), &silence) : NULL;
    if (status)
        return status;

    if (passwords_resolve_for_state(call->config, call->cancel, why))
        status = saved_status(call->config, call->cancel, why);
    if (!status) {
        status = status_new(call->config);
        status->health = HEALTH_ERROR;
        status_add_finding(status, finding_copy(*why));
    }
    /* A frozen process may still hold the lease, and so pass for a healthy writer. */
    if (finding_is(silence, FINDING_NO_ANSWER))
        status_add_finding(status, g_steal_pointer(&silence));
    return status;
}

/* Of a pipeline that could not be reached, the counters and the connections would pass for facts. */
static void print_status_json(const PipelineStatus *status)
{
    static const char *const keys[] = { "pipeline", "running", "phase", "health", "findings", "entities" };
    g_autoptr(json_t) whole = struct_to_json(&status_codec, status), known = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(known, keys[i], json_object_get(whole, keys[i]));
    print_json(status->running == UNKNOWN ? known : whole);
}

int run_status(Invocation *call)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(PipelineStatus) status = find_status(call, &why);
    if (call->options.json) {
        print_status_json(status);
    } else {
        report_summary(status);
        report_entities(status);
        report_findings(stdout, call->config, status, SEVERITY_TIP);
    }
    if (why)
        return failure_status(why);
    return status->running && status->health == HEALTH_OK ? EXIT_WELL : EXIT_ATTENTION;
}
