#include "checks/pipeline.h"
#include "checks/setup.h"
#include "cli/admin.h"
#include "target/lease.h"

#include <glib/gi18n.h>

/* A target that is away, or already gone, does not hold up the teardown. */
static bool is_running(Invocation *call)
{
    Endpoint *endpoint = &call->config->target;
    if (!endpoint_resolve_password(endpoint, NULL) || !endpoint->password)
        return false;
    g_autoptr(Target) target = target_connect(endpoint, call->name, call->stop, NULL);
    bool running = false;
    return target && lease_is_taken(target, call->config->name, &running, NULL) && running;
}

static int apply_teardown(Invocation *call, Source *source, const GPtrArray *entities, const GPtrArray *plan)
{
    if (is_running(call)) {
        g_autoptr(Finding) finding =
            finding_new("pipeline-running", _("The pipeline is running. Stop it first."));
        return report_failure(call->config, finding_fix(finding, FIX_BY_COMMAND, g_strdup("stop")));
    }
    if (!admin_apply(call, source, NULL, plan))
        return EXIT_ATTENTION;
    g_autoptr(Finding) failure = NULL;
    g_autoptr(GPtrArray) after = check_teardown(source, call->config, entities, &failure);
    if (!after)
        return report_failure(call->config, failure);
    for (guint i = 0; i < after->len; i++) {
        const Finding *kept = after->pdata[i];
        g_autoptr(GString) comment = g_string_new(NULL);
        g_autofree char *statement = step_summary(kept);
        script_append_comment(comment, kept->cause);
        script_append_comment(comment, statement);
        admin_print_script(comment->str);
    }
    if (findings_count_steps(after) > 0) {
        print_line(stderr,
                   _("Some of the setup is still there. Run the teardown as an administrator who sees the "
                     "whole database."));
        return EXIT_ATTENTION;
    }
    print_line(stdout, _("The teardown is done. The target was not touched."));
    return EXIT_WELL;
}

int command_teardown(Invocation *call)
{
    g_autoptr(Finding) failure = NULL;
    g_autoptr(Source) source = admin_connect(call, &failure);
    g_autoptr(GPtrArray) entities = source ? pipeline_entities(source, call->config, &failure) : NULL;
    g_autoptr(GPtrArray) plan = entities ? check_teardown(source, call->config, entities, &failure) : NULL;
    if (!plan)
        return report_failure(call->config, failure);
    if (call->options.apply)
        return apply_teardown(call, source, entities, plan);
    g_autofree char *script = script_render(call->config, plan, FIX_ON_SOURCE);
    admin_print_script(script);
    return EXIT_WELL;
}
