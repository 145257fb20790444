/* Is it working, how far behind is it, and how long is there to act. */
#ifndef CTSYNC_UI_DASHBOARD_DASHBOARD_H
#define CTSYNC_UI_DASHBOARD_DASHBOARD_H
#include <stdbool.h>

/* On the linked pipeline. If asked, the start dialog opens as soon as the entities are known. */
void dashboard_open(bool offer_start);
#endif
