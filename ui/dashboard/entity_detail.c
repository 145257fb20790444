#include "ui/dashboard/entity_detail.h"

#include "ui/app/pipeline_link.h"
#include "ui/dashboard/speed.h"
#include "ui/dashboard/wording.h"
#include "ui/widgets/doc.h"

#include <glib/gi18n.h>

static void add_now(Doc *doc, const EntityStatus *entity, int width)
{
    const Finding *finding =
        entity->finding || !entity->warnings->len ? entity->finding : entity->warnings->pdata[0];
    if (finding) {
        /* One row, so that the others stay in view; Enter shows the rest. */
        g_autofree char *cause = cells_fit(finding->cause, width);
        Role role = entity_attention(entity);
        doc_item(doc, role, role == ROLE_PLAIN ? _("Tip") : _("Problem"), ROLE_PLAIN, cause);
    } else if (entity->state == STATE_HOLD) {
        doc_itemf(doc, C_("current activity", "Now"), "%s",
                  entity->activity == ACTIVITY_NEW ? _("It was never started. Press s to start it.")
                                                   : _("It is paused. Press s to resume."));
    } else {
        doc_itemf(doc, C_("current activity", "Now"), "%s", activity_text(entity));
    }
}

static void add_copy(Doc *doc, const EntityStatus *entity, const Rates *rates)
{
    const CopyStatus *copy = entity->copy;
    g_autofree char *bar = bar_text(copy->done, MAX(copy->total, 0), 30);
    g_autofree char *done = count_label(copy->done);
    g_autofree char *total = count_label(copy->total);
    doc_itemf(doc, _("Copied"), _("%s %s of ~%s rows"), bar, done, total);

    g_autofree char *line = rates_sparkline(rates, entity->name, 12);
    g_autofree char *rate = rate_text(entity->rows_per_second);
    g_autofree char *eta = duration_label(copy->eta_seconds);
    g_autofree char *flow = line ? g_strdup_printf("%s %s", line, rate) : g_strdup(rate);
    doc_itemf(doc, _("Rate"), _("%s, speed %s, time left %s"), flow, speed_title(entity->speed), eta);
}

static void add_rows(Doc *doc, const EntityStatus *entity)
{
    g_autofree char *source = count_label(entity->source_rows);
    g_autofree char *target = count_label(entity->target_rows);
    doc_itemf(doc, _("Rows"), _("%s in the source, %s in the target (estimates)"), source, target);

    g_autofree char *events = count_label(entity->events);
    g_autofree char *inserts = count_label(entity->inserts);
    g_autofree char *updates = count_label(entity->updates);
    g_autofree char *deletes = count_label(entity->deletes);
    doc_itemf(doc, C_("count of changed rows", "Events"), _("%s: %s inserted, %s updated, %s deleted"),
              events, inserts, updates, deletes);
}

static void add_position(Doc *doc, const EntityStatus *entity)
{
    g_autofree char *version = position_text(entity->position);
    g_autofree char *current = position_text(link_status()->newest);
    g_autofree char *applied = clock_text(entity->applied_at);
    if (entity->applied_at == UNKNOWN)
        doc_itemf(doc, _("Version"), _("%s of %s"), version, current);
    else
        doc_itemf(doc, _("Version"), _("%s of %s, last change applied at %s"), version, current, applied);
}

void entity_detail_draw(const EntityStatus *entity, const Rates *rates, Rect area)
{
    if (!entity) {
        draw_rule(area, NULL, NULL);
        return;
    }
    g_autofree char *title = g_strjoin(" -> ", entity->name, entity->target, NULL);
    draw_rule(cut_top(&area, 1), title, NULL);
    cut_left(&area, 3);
    g_autoptr(Doc) doc = doc_new();
    add_now(doc, entity, area.width - 12);
    if (entity->copy)
        add_copy(doc, entity, rates);
    else
        add_rows(doc, entity);
    add_position(doc, entity);
    doc_draw_bare(doc, area);
}
