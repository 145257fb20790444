/* The dashboard's entities, their detail and its events: how they share the room, and which has the focus. */
#ifndef CTSYNC_UI_DASHBOARD_PANES_H
#define CTSYNC_UI_DASHBOARD_PANES_H
#include "ui/dashboard/entity_pane.h"
#include "ui/dashboard/event_pane.h"

typedef struct {
    EntityPane *entities;
    EventPane *events;
    bool on_events; /* that pane has the focus */
} Panes;

Panes *panes_new(void);
void panes_free(Panes *panes);
void panes_draw(Panes *panes, Rect area);
List *panes_focused(const Panes *panes);

/* These fit ScreenClass. */
bool panes_key(void *self, int key);
bool panes_typing(void *self);
#endif
