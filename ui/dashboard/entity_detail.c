#include "ui/dashboard/entity_detail.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/speed.h"
#include "ui/dashboard/wording.h"
#include "ui/widgets/doc.h"

#include <glib/gi18n.h>

static void add_now(Doc *doc, const json_t *entity, int width)
{
    const json_t *finding = json_object_get(entity, "finding");
    if (!json_is_object(finding))
        finding = json_array_get(json_object_get(entity, "warnings"), 0);
    if (finding) {
        /* One row, so that the others stay in view; Enter shows the rest. */
        g_autofree char *cause = cells_fit(member_text(finding, "cause"), width);
        Role role = entity_attention(entity);
        doc_item(doc, role, role == ROLE_PLAIN ? _("Tip") : _("Problem"), ROLE_PLAIN, cause);
    } else if (member_is(entity, "state", "hold")) {
        doc_itemf(doc, C_("current activity", "Now"), "%s",
                  member_is(entity, "activity", "new") ? _("It was never started. Press s to start it.")
                                                       : _("It is paused. Press s to resume."));
    } else {
        doc_itemf(doc, C_("current activity", "Now"), "%s", activity_text(entity));
    }
}

static void add_copy(Doc *doc, const json_t *entity, const Rates *rates)
{
    const json_t *copy = json_object_get(entity, "copy");
    g_autofree char *bar = bar_text(member_int(copy, "done", 0), member_int(copy, "total", 0), 30);
    g_autofree char *done = member_count(copy, "done");
    g_autofree char *total = member_count(copy, "total");
    doc_itemf(doc, _("Copied"), _("%s %s of ~%s rows"), bar, done, total);

    g_autofree char *line = rates_sparkline(rates, entity_name(entity), 12);
    g_autofree char *rate = rate_text(member_real(entity, "rows_per_second"));
    g_autofree char *eta = member_duration(copy, "eta_seconds");
    g_autofree char *flow = line ? g_strdup_printf("%s %s", line, rate) : g_strdup(rate);
    doc_itemf(doc, _("Rate"), _("%s, speed %s, time left %s"), flow,
              speed_title(json_object_get(entity, "speed")), eta);
}

static void add_rows(Doc *doc, const json_t *entity)
{
    g_autofree char *source = member_count(entity, "source_rows");
    g_autofree char *target = member_count(entity, "target_rows");
    doc_itemf(doc, _("Rows"), _("%s in the source, %s in the target (estimates)"), source, target);

    g_autofree char *events = member_count(entity, "events");
    g_autofree char *inserts = member_count(entity, "inserts");
    g_autofree char *updates = member_count(entity, "updates");
    g_autofree char *deletes = member_count(entity, "deletes");
    doc_itemf(doc, C_("count of changed rows", "Events"), _("%s: %s inserted, %s updated, %s deleted"),
              events, inserts, updates, deletes);
}

static void add_position(Doc *doc, const json_t *entity)
{
    g_autofree char *version = member_count(entity, "version");
    g_autofree char *current = member_count(session_status(), "version");
    g_autofree char *applied = member_clock(entity, "applied_at");
    if (*applied == '-')
        doc_itemf(doc, _("Version"), _("%s of %s"), version, current);
    else
        doc_itemf(doc, _("Version"), _("%s of %s, last change applied at %s"), version, current, applied);
}

void entity_detail_draw(const json_t *entity, const Rates *rates, Rect area)
{
    if (!entity) {
        draw_rule(area, NULL, NULL);
        return;
    }
    const char *target = member_text(entity, "target");
    g_autofree char *title = g_strjoin(" -> ", entity_name(entity), target, NULL);
    draw_rule(cut_top(&area, 1), title, NULL);
    cut_left(&area, 3);
    g_autoptr(Doc) doc = doc_new();
    add_now(doc, entity, area.width - 12);
    if (json_is_object(json_object_get(entity, "copy")))
        add_copy(doc, entity, rates);
    else
        add_rows(doc, entity);
    add_position(doc, entity);
    doc_draw_bare(doc, area);
}
