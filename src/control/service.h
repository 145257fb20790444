/* A pipeline that runs in this process: its engine, socket, event log, metrics and alerts. */
#ifndef CTSYNC_CONTROL_SERVICE_H
#define CTSYNC_CONTROL_SERVICE_H
#include "control/client.h"
#include "engine/engine.h"

typedef struct Service Service;

/* Returns at once, with the socket listening unless another process here already serves the pipeline. */
Service *service_start(Config *config, EngineMode mode, Finding **why);

/* The same, with a private client that gets every event from the first on. It works without a socket, and
 * ENGINE_MAINTAIN makes none. The caller frees the client. */
Service *service_start_attached(Config *config, EngineMode mode, Client **client);

void service_stop(Service *service);    /* any thread */
int service_fd(const Service *service); /* readable once the pipeline has stopped, for whatever reason */

/* Waits for the end and frees the service. Returns the last status. */
json_t *service_finish(Service *service);
#endif
