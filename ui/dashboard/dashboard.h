/* Is it working, how far behind is it, and how long is there to act. */
#ifndef CTSYNC_UI_DASHBOARD_DASHBOARD_H
#define CTSYNC_UI_DASHBOARD_DASHBOARD_H
#include "ui/dashboard/entity_pane.h"
#include "ui/dashboard/event_pane.h"

typedef struct {
    EntityPane *entities;
    EventPane *events;
    bool on_events;   /* that pane has the focus */
    bool offer_start; /* open the start dialog as soon as the entities are known */
    bool leaving;     /* quit once the pipeline has stopped */
} Dashboard;

void dashboard_open(bool offer_start); /* on the session's pipeline */
#endif
