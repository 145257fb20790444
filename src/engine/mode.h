/* What a pipeline is started for. */
#ifndef CTSYNC_ENGINE_MODE_H
#define CTSYNC_ENGINE_MODE_H

typedef enum {
    MODE_FOLLOW,      /* until it is stopped; waits as a standby while another process writes */
    MODE_ONCE,        /* until the position that it saw at launch is applied */
    MODE_REPAIR_ONLY, /* replicates nothing, but serves repair and resync; ends if it cannot write */
} PipelineMode;
#endif
