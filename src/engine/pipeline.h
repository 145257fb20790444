/* Replicates one pipeline on threads of its own. Any thread may call, and no call but engine_finish waits
 * on a server. */
#ifndef CTSYNC_ENGINE_PIPELINE_H
#define CTSYNC_ENGINE_PIPELINE_H
#include "config/config.h"
#include "protocol/request.h"

typedef struct Engine Engine;

typedef enum {
    MODE_FOLLOW,      /* until it is stopped; waits as a standby while another process writes */
    MODE_ONCE,        /* until the version that it saw at launch is applied */
    MODE_REPAIR_ONLY, /* replicates nothing, but serves repair and resync; ends if it cannot write */
} EngineMode;

typedef struct {
    /* Gets {time, level: info|sql|warn|error, entity, text} and owns it. Called on any of the engine's
     * threads; it must neither block nor call the engine. */
    void (*on_event)(json_t *event, void *data);
    void (*on_end)(void *data); /* the engine has stopped, for whatever reason */
    void *data;
} EngineListener;

Engine *engine_start(Config *config, EngineMode mode, EngineListener listener); /* passwords resolved */
void engine_stop(Engine *engine);

/* Waits for the end and frees the engine. Returns its last status. */
json_t *engine_finish(Engine *engine);

json_t *engine_status(Engine *engine);
Config *engine_config(Engine *engine); /* a reference to the one in force */

/* start, pause, wait, recheck, speed, repair, resync, suspend and resume. Takes the request. */
void engine_submit(Engine *engine, Request *request);

/* Takes up another configuration of the same pipeline, and then answers the request. */
void engine_reload(Engine *engine, Config *config, Request *request);

/* These two wait on the servers, and serve a pipeline that this machine cannot reach by its socket. */

/* The status from saved state. `running` says whether a writer elsewhere holds the lease. */
json_t *engine_saved_status(const Config *config, Cancel *cancel, Finding **why);

/* Records a start or pause command for the present or next writer. Returns the command's result. */
json_t *engine_record_wish(const Config *config, const json_t *command, Cancel *cancel, Finding **why);
#endif
