#include "ui/dashboard/dashboard.h"

#include "ui/app/pipeline_link.h"
#include "ui/dashboard/commands.h"
#include "ui/dashboard/panes.h"
#include "ui/dashboard/start_dialog.h"
#include "ui/dashboard/wording.h"
#include "ui/launcher/leaving.h"
#include "ui/widgets/app.h"

#include <glib/gi18n.h>

static bool offering_start; /* until the entities are known */

static void draw_connections(Rect *line)
{
    bool source = link_status()->source->connected, target = link_status()->target->connected;
    const char *text = source && target   ? _("Both connected")
                       : source || target ? (source ? _("Target not connected") : _("Source not connected"))
                                          : _("Not connected");
    draw_next(line, link_status()->phase == PHASE_RETRYING ? ROLE_ERROR : ROLE_PLAIN, text);
    cut_left(line, 3);
}

static void draw_summary(Rect line)
{
    const PipelineStatus *status = link_status();
    g_autofree char *total = count_label(status->total_events);
    g_autofree char *events = g_strdup_printf(_("Events: %s"), total);
    cut_right(&line, draw_right(line, ROLE_PLAIN, events) + 2);
    draw_next(&line, ROLE_STRONG, app_read_only() ? _("READ-ONLY") : NULL);
    cut_left(&line, app_read_only() ? 2 : 0);
    if (!link_running()) {
        draw_text(line, ROLE_PLAIN,
                  status->running > 0 ? _("Runs on another machine; this is its saved state")
                                      : _("This is the last known state"));
        return;
    }
    draw_connections(&line);
    if (status->guarantee)
        draw_text(line, ROLE_PLAIN,
                  status->guarantee == GUARANTEE_SNAPSHOT ? _("Guarantee: whole transactions")
                                                          : _("Guarantee: converges only"));
}

static void dashboard_draw(void *self, Rect area)
{
    const char *note = link_status()->note;
    draw_pipeline_header(cut_top(&area, 1));
    draw_text(inset(cut_top(&area, note != NULL), 1), ROLE_WARNING, note);
    draw_summary(inset(cut_top(&area, 1), 1));
    draw_rule(cut_bottom(&area, 1), NULL, NULL);
    panes_draw(self, area);
}

/* Of the findings that concern the whole pipeline, the first that is more than a tip. */
static const Finding *pipeline_trouble(void)
{
    const GPtrArray *findings = link_status()->findings;
    for (guint i = 0; i < findings->len; i++)
        if (((const Finding *)findings->pdata[i])->severity != SEVERITY_TIP)
            return findings->pdata[i];
    return NULL;
}

static char *attention_text(const Panes *panes, Role *role)
{
    size_t stopped = 0, warned = 0;
    const char *name = NULL; /* of one that has stopped, or else of one with a warning */
    for (guint i = 0; i < panes->entities->rows->len; i++) {
        const EntityStatus *entity = panes->entities->rows->pdata[i];
        Role attention = entity_attention(entity);
        stopped += attention == ROLE_ERROR;
        warned += attention == ROLE_WARNING;
        if (attention == (stopped ? ROLE_ERROR : ROLE_WARNING))
            name = entity->name;
    }
    const Finding *trouble = pipeline_trouble();
    bool grave = trouble && trouble->severity == SEVERITY_ERROR;
    *role = stopped || grave ? ROLE_ERROR : ROLE_WARNING;
    if (grave || (trouble && !stopped))
        return g_strdup_printf(_("Press !: %s"), trouble->cause);
    if (stopped)
        return entities_text(stopped, name, _("Stopped: %s. Press ! for the cause and the fix."),
                             ngettext("Stopped: %zu entity. Press ! for the cause and the fix.",
                                      "Stopped: %zu entities. Press ! for the cause and the fix.", stopped));
    if (!warned)
        return NULL;
    return entities_text(warned, name, _("Warning for %s. Press ! to see it."),
                         ngettext("Warning for %zu entity. Press ! to see it.",
                                  "Warnings for %zu entities. Press ! to see them.", warned));
}

static void dashboard_draw_status(void *self, Rect line)
{
    if (link_status()->as_of > 0) {
        g_autofree char *time = clock_text(link_status()->as_of);
        g_autofree char *as_of = g_strdup_printf(_("as of %s"), time);
        cut_right(&line, draw_right(line, ROLE_DIM, as_of) + 2);
    }
    Role role = ROLE_WARNING;
    g_autofree char *text = NULL;
    if (link_silence())
        text = g_strdup(_("The pipeline's process has stopped answering."));
    else if (link_stopping() && link_running())
        text = g_strdup(_("Stopping..."));
    else if (!link_running() && !app_read_only())
        text = g_strdup(_("Nothing is being replicated. Press S to run the pipeline."));
    else if (link_status()->phase == PHASE_SUSPENDED)
        text = g_strdup(_("Everything is paused. Press u to resume."));
    else
        text = attention_text(self, &role);
    draw_text(line, role, text);
}

static void on_status(void *self)
{
    Panes *panes = self;
    entity_pane_update(panes->entities, link_status());
    if (!offering_start || link_status()->phase != PHASE_REPLICATING)
        return;
    offering_start = false;
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    for (guint i = 0; i < panes->entities->rows->len; i++)
        if (((const EntityStatus *)panes->entities->rows->pdata[i])->state == STATE_HOLD)
            g_ptr_array_add(held, panes->entities->rows->pdata[i]);
    if (held->len && app_is_top(panes))
        start_dialog_open(panes, held, FROM_UNSAID, EXISTING_REFUSE);
}

static void on_event(const Event *event, void *self)
{
    event_pane_add(((Panes *)self)->events, event);
}

static void dashboard_free(void *self)
{
    link_listen((LinkListener){ 0 });
    panes_free(self);
}

void dashboard_open(bool offer_start)
{
    static const ScreenClass class = { .draw = dashboard_draw,
                                       .bindings = dashboard_bindings,
                                       .key = panes_key,
                                       .typing = panes_typing,
                                       .draw_status = dashboard_draw_status,
                                       .complete = dashboard_complete,
                                       .free = dashboard_free };
    Panes *panes = panes_new();
    offering_start = offer_start;
    app_push(&class, panes);
    link_listen((LinkListener){ on_status, on_event, leaving_on_end, leaving_on_refusal, panes });
}
