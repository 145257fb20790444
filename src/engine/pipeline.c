#include "engine/pipeline.h"

#include "engine/replicator.h"

#include <glib/gi18n.h>

struct Pipeline {
    Inbox *inbox;
    Outbox *outbox;
    GThread *thread;
};

Pipeline *pipeline_start(Config *config, PipelineMode mode, PipelineListener listener)
{
    Pipeline *pipeline = g_new(Pipeline, 1);
    pipeline->inbox = inbox_new(config);
    pipeline->outbox = outbox_new(listener);
    pipeline->thread = g_thread_new("replicator", replicator_run,
                                    replicator_new(config, mode, pipeline->inbox, pipeline->outbox));
    return pipeline;
}

void pipeline_stop(Pipeline *pipeline)
{
    inbox_stop(pipeline->inbox);
}

PipelineStatus *pipeline_finish(Pipeline *pipeline)
{
    g_thread_join(pipeline->thread);
    PipelineStatus *status = pipeline_status(pipeline);
    inbox_free(pipeline->inbox);
    outbox_free(pipeline->outbox);
    g_free(pipeline);
    return status;
}

PipelineStatus *pipeline_status(Pipeline *pipeline)
{
    return outbox_status(pipeline->outbox, inbox_busy_time(pipeline->inbox));
}

bool pipeline_holds_lease(Pipeline *pipeline)
{
    return outbox_has_lease(pipeline->outbox);
}

Config *pipeline_config(Pipeline *pipeline)
{
    return inbox_config(pipeline->inbox);
}

void pipeline_submit(Pipeline *pipeline, Request *request)
{
    CommandKind kind = request->command->kind;
    if (kind != COMMAND_SUSPEND && kind != COMMAND_RESUME) {
        inbox_post(pipeline->inbox, request, NULL);
        return;
    }
    /* Not in its turn: the point is to break off whatever the replicator is doing. */
    inbox_suspend(pipeline->inbox, kind == COMMAND_SUSPEND);
    request_succeed(request, NULL);
}

void pipeline_reload(Pipeline *pipeline, Config *config, Request *request)
{
    g_autoptr(Config) before = pipeline_config(pipeline);
    if (g_str_equal(config->name, before->name))
        inbox_post(pipeline->inbox, request, config);
    else
        request_fail(request, finding_new(FINDING_RESTART_NEEDED,
                                          _("A running pipeline cannot change its name. Stop it first.")));
}
