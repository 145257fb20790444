/* Replicates one pipeline on threads of its own. Any thread may call, and no call but pipeline_finish waits
 * on a server. */
#ifndef CTSYNC_ENGINE_PIPELINE_H
#define CTSYNC_ENGINE_PIPELINE_H
#include "engine/mode.h"
#include "engine/outbox.h"
#include "protocol/request.h"

typedef struct Pipeline Pipeline;

Pipeline *pipeline_start(Config *config, PipelineMode mode,
                         PipelineListener listener); /* passwords resolved */
void pipeline_stop(Pipeline *pipeline);
/* Waits for the end and frees the pipeline. Returns its last status. */
PipelineStatus *pipeline_finish(Pipeline *pipeline);

PipelineStatus *pipeline_status(Pipeline *pipeline);
bool pipeline_holds_lease(Pipeline *pipeline);
Config *pipeline_config(Pipeline *pipeline); /* a reference to the newest one */

/* Takes the request, for one of the engine's commands. */
void pipeline_submit(Pipeline *pipeline, Request *request);
/* Takes up another configuration of the same pipeline, and then answers the request. */
void pipeline_reload(Pipeline *pipeline, Config *config, Request *request);
#endif
