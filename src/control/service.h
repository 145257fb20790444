/* A pipeline that runs in this process: its engine, socket, event log, metrics and alerts. */
#ifndef CTSYNC_CONTROL_SERVICE_H
#define CTSYNC_CONTROL_SERVICE_H
#include "engine/engine.h"

typedef struct Service Service;

/* Returns at once, with the socket listening unless another process here already serves the pipeline. */
Service *service_start(Config *config, EngineMode mode, Finding **why);
void service_stop(Service *service);
int service_fd(const Service *service); /* readable once the pipeline has stopped, for whatever reason */

/* Waits for the end and frees the service. Returns the last status. */
json_t *service_finish(Service *service);
#endif
