/* The dashboard's event log. It follows new events unless the operator has scrolled back in it. */
#ifndef CTSYNC_UI_DASHBOARD_EVENT_PANE_H
#define CTSYNC_UI_DASHBOARD_EVENT_PANE_H
#include "protocol/event.h"
#include "ui/widgets/list.h"

typedef struct {
    List *list;
    GPtrArray *events;
    guint64 count;
    bool stale; /* the list lacks the newest events */
} EventPane;

EventPane *event_pane_new(void);
void event_pane_free(EventPane *pane);
void event_pane_add(EventPane *pane, const Event *event);
void event_pane_draw(EventPane *pane, Rect area, bool focused);
void event_pane_open(EventPane *pane); /* the whole of the event under the cursor */
#endif
