#include "ui/dashboard/event_pane.h"

#include "ui/dashboard/wording.h"
#include "ui/widgets/dialog.h"
#include "ui/widgets/pager.h"

#include <glib/gi18n.h>

enum { KEPT_EVENTS = 2000 };
enum { TIME, LEVEL, TEXT };

typedef struct {
    Event *event;
    char number[24]; /* its name in the list */
} EventRow;

static void row_free(void *row)
{
    event_free(((EventRow *)row)->event);
    g_free(row);
}

static const char *event_name(const void *row)
{
    return ((const EventRow *)row)->number;
}

static const char *level_text(Level level)
{
    static const char *const texts[] = { NC_("event", "info"), NC_("event", "sql"), NC_("event", "warn"),
                                         NC_("event", "ERROR") };
    return g_dpgettext2(NULL, "event", texts[level]);
}

static char *event_cell(void *self G_GNUC_UNUSED, const void *row, int column, Role *role)
{
    static const Role roles[] = { ROLE_PLAIN, ROLE_ACCENT, ROLE_WARNING, ROLE_ERROR };
    const Event *event = ((const EventRow *)row)->event;
    if (column == TIME)
        return clock_text(event->time);
    if (column == LEVEL) {
        *role = roles[event->level];
        return g_strdup(level_text(event->level));
    }
    bool named = !event->entity || strstr(event->text, event->entity);
    g_autofree char *line = on_one_line(event->text);
    return named ? g_strdup(line) : g_strdup_printf("%s: %s", event->entity, line);
}

static char *event_searched(const void *row)
{
    const Event *event = ((const EventRow *)row)->event;
    return g_strjoin(" ", level_text(event->level), event->text, event->entity, NULL);
}

EventPane *event_pane_new(void)
{
    static const ListColumn columns[] = { { .cells = 8 }, { .cells = 6 }, { .stretch = 1 } };
    static const ListClass class = { columns,
                                     G_N_ELEMENTS(columns),
                                     .cell = event_cell,
                                     .name = event_name,
                                     .searched = event_searched,
                                     .quiet_cursor = true };
    EventPane *pane = g_new0(EventPane, 1);
    pane->list = list_new(&class, pane);
    pane->events = g_ptr_array_new_with_free_func(row_free);
    return pane;
}

void event_pane_free(EventPane *pane)
{
    list_free(pane->list);
    g_ptr_array_unref(pane->events);
    g_free(pane);
}

static bool following(const EventPane *pane)
{
    const GPtrArray *shown = list_shown(pane->list);
    return shown->len == 0 || list_current(pane->list) == shown->pdata[shown->len - 1];
}

void event_pane_add(EventPane *pane, const Event *event)
{
    if (!event->text)
        return;
    EventRow row = { .event = struct_copy(&event_codec, event) };
    g_snprintf(row.number, sizeof row.number, "%" G_GUINT64_FORMAT, pane->count++);
    g_ptr_array_add(pane->events, g_memdup2(&row, sizeof row));
    pane->stale = true;
}

void event_pane_draw(EventPane *pane, Rect area, bool focused)
{
    bool follows = !focused || following(pane);
    if (pane->stale) { /* once for a whole burst of events */
        if (pane->events->len > KEPT_EVENTS)
            g_ptr_array_remove_range(pane->events, 0, pane->events->len - KEPT_EVENTS);
        list_set_rows(pane->list, pane->events);
        pane->stale = false;
    }
    if (follows)
        list_set_cursor(pane->list, G_MAXINT);
    const char *hint = following(pane) ? _("following") : _("End follows");
    list_draw_title(pane->list, cut_top(&area, 1), C_("log pane", "Events"),
                    focused ? hint : _("Tab scrolls"));
    list_draw(pane->list, area, focused);
}

void event_pane_open(EventPane *pane)
{
    const EventRow *row = list_current(pane->list);
    if (!row)
        return;
    g_autofree char *title = g_strjoin(" ", scratch(clock_text(row->event->time)), row->event->entity, NULL);
    if (row->event->level == LEVEL_SQL)
        sql_view_open(row->event->text);
    else
        message_open(title, row->event->text);
}
