/* Serves a command of the control protocol for a pipeline that does not run here. */
#ifndef CTSYNC_UI_APP_OFFLINE_H
#define CTSYNC_UI_APP_OFFLINE_H
#include "config/config.h"
#include "protocol/request.h"

/* Waits on the servers. It answers the commands that only read, and refuses the rest. */
void offline_answer(const Config *config, Request *request);
#endif
