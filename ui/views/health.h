/* What Change Tracking and ctsync cost the source. */
#ifndef CTSYNC_UI_VIEWS_HEALTH_H
#define CTSYNC_UI_VIEWS_HEALTH_H

void health_view_open(void);
#endif
