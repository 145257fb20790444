/* The dashboard's keys and commands. */
#ifndef CTSYNC_UI_DASHBOARD_COMMANDS_H
#define CTSYNC_UI_DASHBOARD_COMMANDS_H
#include "ui/dashboard/entity_pane.h"
#include "ui/dashboard/event_pane.h"
#include "ui/widgets/screen.h"

/* The dashboard's `self`. */
typedef struct {
    EntityPane *entities;
    EventPane *events;
    List *focus;      /* the list of one of them */
    bool offer_start; /* until the entities are known */
} Dashboard;

extern const Binding dashboard_bindings[];
void dashboard_complete(void *self, char **words, GPtrArray *completions);
#endif
