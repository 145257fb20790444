/* What Change Tracking and ctsync cost the source. */
#ifndef CTSYNC_UI_SCREENS_HEALTH_VIEW_H
#define CTSYNC_UI_SCREENS_HEALTH_VIEW_H

void health_view_open(void);
#endif
