#include "ui/dashboard/panes.h"

#include "ui/dashboard/entity_detail.h"
#include "ui/widgets/app.h"

enum { LEAST_EVENT_ROWS = 4, LEAST_ENTITY_ROWS = 3 };

Panes *panes_new(void)
{
    return g_memdup2(&(Panes){ entity_pane_new(), .events = event_pane_new() }, sizeof(Panes));
}

void panes_free(Panes *panes)
{
    entity_pane_free(panes->entities);
    event_pane_free(panes->events);
    g_free(panes);
}

static int entity_rows(const Panes *panes, int shared)
{
    int wanted = MAX((int)panes->entities->rows->len, 1) + 2; /* its rule and titles */
    int most = panes->on_events ? LEAST_ENTITY_ROWS + 2 : shared - MAX(LEAST_EVENT_ROWS, shared / 4);
    return MIN(wanted, most);
}

void panes_draw(Panes *panes, Rect area)
{
    bool top = app_is_top(panes);
    int detail_rows = panes->on_events ? 0 : ENTITY_DETAIL_ROWS;
    entity_pane_draw(panes->entities, cut_top(&area, entity_rows(panes, area.height - detail_rows)),
                     top && !panes->on_events);
    entity_detail_draw(list_current(panes->entities->list), panes->entities->rates,
                       cut_top(&area, detail_rows));
    event_pane_draw(panes->events, area, panes->on_events);
}

List *panes_focused(const Panes *panes)
{
    return panes->on_events ? panes->events->list : panes->entities->list;
}

bool panes_key(void *self, int key)
{
    Panes *panes = self;
    if (panes->on_events ? event_pane_key(panes->events, key) : list_key(panes_focused(panes), key))
        return true;
    if (key == K_ESCAPE && !panes->on_events)
        list_unmark_all(panes->entities->list);
    if (key == K_ESCAPE || key == K_BACK_TAB)
        panes->on_events = key == K_BACK_TAB && !panes->on_events;
    return key == K_ESCAPE || key == K_BACK_TAB;
}

bool panes_typing(void *self)
{
    return list_typing(panes_focused(self));
}
