#include "ui/dashboard/dashboard.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/commands.h"
#include "ui/dashboard/entity_detail.h"
#include "ui/dashboard/start_dialog.h"
#include "ui/dashboard/wording.h"
#include "ui/launcher/leaving.h"
#include "ui/widgets/app.h"

#include <glib/gi18n.h>

enum { LEAST_EVENT_ROWS = 4, LEAST_ENTITY_ROWS = 3 };

static void draw_connections(Rect *line)
{
    bool source = member_flag(json_object_get(session_status(), "source"), "connected");
    bool target = member_flag(json_object_get(session_status(), "target"), "connected");
    const char *text = source && target   ? _("Both connected")
                       : source || target ? (source ? _("Target not connected") : _("Source not connected"))
                                          : _("Not connected");
    draw_next(line, member_is(session_status(), "phase", "retrying") ? ROLE_ERROR : ROLE_PLAIN, text);
    cut_left(line, 3);
}

static void draw_summary(Rect line)
{
    const json_t *status = session_status();
    g_autofree char *total = member_count(status, "total_events");
    g_autofree char *events = g_strdup_printf(_("Events: %s"), total);
    cut_right(&line, draw_right(line, ROLE_PLAIN, events) + 2);
    draw_next(&line, ROLE_STRONG, app_read_only() ? _("READ-ONLY") : NULL);
    cut_left(&line, app_read_only() ? 2 : 0);
    if (!session_running()) {
        draw_text(line, ROLE_PLAIN,
                  member_flag(status, "running") ? _("Runs on another machine; this is its saved state")
                                                 : _("This is the last known state"));
        return;
    }
    draw_connections(&line);
    if (member_text(status, "guarantee"))
        draw_text(line, ROLE_PLAIN,
                  member_is(status, "guarantee", "snapshot") ? _("Guarantee: whole transactions")
                                                             : _("Guarantee: converges only"));
}

static int entity_rows(const Dashboard *dashboard, int shared)
{
    int wanted = MAX((int)dashboard->entities->rows->len, 1) + 2; /* its rule and titles */
    int most = dashboard->on_events ? LEAST_ENTITY_ROWS + 2 : shared - MAX(LEAST_EVENT_ROWS, shared / 4);
    return MIN(wanted, most);
}

static void dashboard_draw(void *self, Rect area)
{
    Dashboard *dashboard = self;
    const char *note = session_status() && json_object_get(session_status(), "note")
                           ? member_text(session_status(), "note")
                           : session_config()->note;
    draw_pipeline_header(cut_top(&area, 1));
    draw_text(inset(cut_top(&area, note != NULL), 1), ROLE_WARNING, note);
    draw_summary(inset(cut_top(&area, 1), 1));
    draw_rule(cut_bottom(&area, 1), NULL, NULL);
    bool top = app_is_top(dashboard);
    int detail_rows = dashboard->on_events ? 0 : ENTITY_DETAIL_ROWS;
    entity_pane_draw(dashboard->entities, cut_top(&area, entity_rows(dashboard, area.height - detail_rows)),
                     top && !dashboard->on_events);
    entity_detail_draw(list_current(dashboard->entities->list), dashboard->entities->rates,
                       cut_top(&area, detail_rows));
    event_pane_draw(dashboard->events, area, dashboard->on_events);
}

/* Of the findings that concern the whole pipeline, the first that is more than a tip. */
static const json_t *pipeline_trouble(void)
{
    const json_t *findings = json_object_get(session_status(), "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (!member_is(json_array_get(findings, i), "severity", "tip"))
            return json_array_get(findings, i);
    return NULL;
}

static char *attention_text(const Dashboard *dashboard, Role *role)
{
    g_autoptr(json_t) stopped = json_array();
    g_autoptr(json_t) warned = json_array();
    for (guint i = 0; i < dashboard->entities->rows->len; i++) {
        json_t *entity = dashboard->entities->rows->pdata[i];
        if (entity_attention(entity) != ROLE_PLAIN)
            json_array_append(entity_attention(entity) == ROLE_ERROR ? stopped : warned, entity);
    }
    const json_t *trouble = pipeline_trouble();
    *role = json_array_size(stopped) || member_is(trouble, "severity", "error") ? ROLE_ERROR : ROLE_WARNING;
    if (trouble && (!json_array_size(stopped) || member_is(trouble, "severity", "error")))
        return g_strdup_printf(_("Press !: %s"), member_text(trouble, "cause"));
    if (json_array_size(stopped))
        return entities_text(stopped, _("Stopped: %s. Press ! for the cause and the fix."),
                             ngettext("Stopped: %zu entity. Press ! for the cause and the fix.",
                                      "Stopped: %zu entities. Press ! for the cause and the fix.",
                                      json_array_size(stopped)));
    if (!json_array_size(warned))
        return NULL;
    return entities_text(warned, _("Warning for %s. Press ! to see it."),
                         ngettext("Warning for %zu entity. Press ! to see it.",
                                  "Warnings for %zu entities. Press ! to see them.",
                                  json_array_size(warned)));
}

static void dashboard_draw_status(void *self, Rect line)
{
    if (member_real(session_status(), "as_of") > 0) {
        g_autofree char *time = member_clock(session_status(), "as_of");
        g_autofree char *as_of = g_strdup_printf(_("as of %s"), time);
        cut_right(&line, draw_right(line, ROLE_DIM, as_of) + 2);
    }
    Role role = ROLE_WARNING;
    g_autofree char *text = NULL;
    if (session_silence())
        text = g_strdup(_("The pipeline's process has stopped answering."));
    else if (session_stopping() && session_running())
        text = g_strdup(_("Stopping..."));
    else if (!session_running() && !app_read_only())
        text = g_strdup(_("Nothing is being replicated. Press S to run the pipeline."));
    else if (member_is(session_status(), "phase", "suspended"))
        text = g_strdup(_("Everything is paused. Press u to resume."));
    else
        text = attention_text(self, &role);
    draw_text(line, role, text);
}

static List *focused_list(const Dashboard *dashboard)
{
    return dashboard->on_events ? dashboard->events->list : dashboard->entities->list;
}

static bool dashboard_key(void *self, int key)
{
    Dashboard *dashboard = self;
    if (dashboard->on_events ? event_pane_key(dashboard->events, key)
                             : list_key(focused_list(dashboard), key))
        return true;
    if (key == K_ESCAPE && !dashboard->on_events)
        list_unmark_all(dashboard->entities->list);
    if (key == K_ESCAPE || key == K_BACK_TAB)
        dashboard->on_events = key == K_BACK_TAB && !dashboard->on_events;
    return key == K_ESCAPE || key == K_BACK_TAB;
}

static bool dashboard_typing(void *self)
{
    return list_typing(focused_list(self));
}

static void on_status(void *self)
{
    Dashboard *dashboard = self;
    entity_pane_update(dashboard->entities, session_status());
    if (!dashboard->offer_start || !member_is(session_status(), "phase", "replicating"))
        return;
    dashboard->offer_start = false;
    g_autoptr(json_t) held = json_array();
    for (guint i = 0; i < dashboard->entities->rows->len; i++)
        if (member_is(dashboard->entities->rows->pdata[i], "state", "hold"))
            json_array_append(held, dashboard->entities->rows->pdata[i]);
    if (json_array_size(held) && app_is_top(dashboard))
        start_dialog_open(dashboard, held, NULL, NULL);
}

static void on_event(json_t *event, void *self)
{
    event_pane_add(((Dashboard *)self)->events, event);
}

static void dashboard_free(void *self)
{
    Dashboard *dashboard = self;
    session_listen((SessionListener){ 0 });
    entity_pane_free(dashboard->entities);
    event_pane_free(dashboard->events);
    g_free(dashboard);
}

void dashboard_open(bool offer_start)
{
    static const ScreenClass class = { .draw = dashboard_draw,
                                       .bindings = dashboard_bindings,
                                       .key = dashboard_key,
                                       .typing = dashboard_typing,
                                       .draw_status = dashboard_draw_status,
                                       .complete = dashboard_complete,
                                       .free = dashboard_free };
    Dashboard *dashboard = g_new0(Dashboard, 1);
    dashboard->entities = entity_pane_new();
    dashboard->events = event_pane_new();
    dashboard->offer_start = offer_start;
    app_push(&class, dashboard);
    session_listen((SessionListener){ on_status, on_event, leaving_on_end, leaving_on_refusal, dashboard });
}
