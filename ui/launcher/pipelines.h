/* The saved pipelines, worst health first. */
#ifndef CTSYNC_UI_LAUNCHER_PIPELINES_H
#define CTSYNC_UI_LAUNCHER_PIPELINES_H

void pipelines_open(void);
#endif
