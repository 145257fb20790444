/* Replicates one pipeline on threads of its own. Any thread may call, and no call but pipeline_finish waits
 * on a server. */
#ifndef CTSYNC_ENGINE_PIPELINE_H
#define CTSYNC_ENGINE_PIPELINE_H
#include "config/config.h"
#include "protocol/request.h"

typedef struct Pipeline Pipeline;

typedef enum {
    MODE_FOLLOW,      /* until it is stopped; waits as a standby while another process writes */
    MODE_ONCE,        /* until the version that it saw at launch is applied */
    MODE_REPAIR_ONLY, /* replicates nothing, but serves repair and resync; ends if it cannot write */
} PipelineMode;

typedef struct {
    /* Gets {time, level: info|sql|warn|error, entity, text} and owns it. Called on any of the engine's
     * threads; it must neither block nor call the engine. */
    void (*on_event)(json_t *event, void *data);
    void (*on_end)(void *data); /* the engine has stopped, for whatever reason */
    void *data;
} PipelineListener;

Pipeline *pipeline_start(Config *config, PipelineMode mode,
                         PipelineListener listener); /* passwords resolved */
void pipeline_stop(Pipeline *engine);

/* Waits for the end and frees the engine. Returns its last status. */
json_t *pipeline_finish(Pipeline *engine);

json_t *pipeline_status(Pipeline *engine);
Config *pipeline_config(Pipeline *engine); /* a reference to the one in force */

/* start, pause, wait, recheck, speed, repair, resync, suspend and resume. Takes the request. */
void pipeline_submit(Pipeline *engine, Request *request);

/* Takes up another configuration of the same pipeline, and then answers the request. */
void pipeline_reload(Pipeline *engine, Config *config, Request *request);

/* These two wait on the servers, and serve a pipeline that this machine cannot reach by its socket. */

/* The status from saved state. `running` says whether a writer elsewhere holds the lease. */
json_t *saved_status(const Config *config, Cancel *cancel, Finding **why);

/* Records a start or pause command for the present or next writer. Returns the command's result. */
json_t *store_command(const Config *config, const json_t *command, Cancel *cancel, Finding **why);
#endif
