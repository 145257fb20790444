#include "ui/views/activity.h"

#include "common/text.h"
#include "ui/dashboard/wording.h"
#include "ui/views/report.h"
#include "ui/widgets/pager.h"

#include <glib/gi18n.h>

static const char *side_text(const json_t *object)
{
    return member_is(object, "side", "source") ? _("source") : _("target");
}

static char *milliseconds_text(const json_t *object, const char *key)
{
    if (!json_is_number(json_object_get(object, key)))
        return g_strdup("-");
    double ms = member_real(object, key);
    return ms < 10000 ? g_strdup_printf(_("%dms"), (int)ms) : text_duration((int64_t)ms / 1000);
}

void activity_add_connections(Doc *doc, const json_t *activity, const char *side, int width)
{
    static const int widths[] = { 7, 10, -7, -8, -8, 0 };
    doc_columns(
        doc, ROLE_DIM, widths, width,
        (const char *[]){ _("SIDE"), _("PURPOSE"), _("SESSION"), _("RUNNING"), _("IN TXN"), _("STATEMENT") });
    const json_t *connections = json_object_get(activity, "connections");
    for (size_t i = 0; i < json_array_size(connections); i++) {
        const json_t *connection = json_array_get(connections, i);
        if (side && !member_is(connection, "side", side))
            continue;
        g_autofree char *session = g_strdup_printf("%" G_GINT64_FORMAT, member_int(connection, "session", 0));
        g_autofree char *running = milliseconds_text(connection, "running_ms");
        g_autofree char *open = milliseconds_text(connection, "transaction_ms");
        g_autofree char *sql = on_one_line(member_text(connection, "sql"));
        doc_columns(doc, ROLE_PLAIN, widths, width,
                    (const char *[]){ side_text(connection), member_text(connection, "purpose"), session,
                                      running, open, *sql ? sql : _("idle") });
    }
}

static void add_share(Doc *doc, const json_t *time, const char *key, const char *label)
{
    int percent = (int)(member_real(time, key) * 100 + 0.49);
    g_autofree char *bar = bar_text(percent, 100, 40);
    doc_itemf(doc, label, "%s %3d%%", bar, percent);
}

static void add_recent(Doc *doc, const json_t *recent, int width)
{
    static const int widths[] = { 8, 7, -7, -6, 0 };
    doc_columns(doc, ROLE_DIM, widths, width,
                (const char *[]){ _("TIME"), _("SIDE"), _("TOOK"), _("TIMES"), _("STATEMENT") });
    for (size_t i = json_array_size(recent); i-- > 0;) {
        const json_t *statement = json_array_get(recent, i);
        g_autofree char *time = member_clock(statement, "time");
        g_autofree char *took = milliseconds_text(statement, "ms");
        g_autofree char *repeats = member_count(statement, "repeats");
        g_autofree char *sql = on_one_line(member_text(statement, "sql"));
        doc_columns(doc, ROLE_PLAIN, widths, width,
                    (const char *[]){ time, side_text(statement), took, repeats, sql });
    }
}

static void fill(const Report *report, Doc *doc, int width)
{
    const json_t *time = json_object_get(report->result, "time");
    add_share(doc, time, "source", _("Source"));
    add_share(doc, time, "target", _("Target"));
    add_share(doc, time, "waiting", _("Waiting"));
    doc_rule(doc, _("Connections"), NULL);
    activity_add_connections(doc, report->result, NULL, width);
    doc_rule(doc, _("Latest statements"), NULL);
    add_recent(doc, json_object_get(report->result, "recent"), width);
}

static void append_statements(GString *text, const json_t *list)
{
    for (size_t i = json_array_size(list); i-- > 0;) {
        const json_t *each = json_array_get(list, i);
        if (member_text(each, "sql"))
            g_string_append_printf(text, "-- %s, %s\n%s\n\n", side_text(each), member_text(each, "purpose"),
                                   member_text(each, "sql"));
    }
}

static void on_view(void *self)
{
    const Report *report = self;
    g_autoptr(GString) text = g_string_new(NULL);
    append_statements(text, json_object_get(report->result, "connections"));
    append_statements(text, json_object_get(report->result, "recent"));
    sql_view_open(text->str);
}

void activity_view_open(void)
{
    static const Binding bindings[] = {
        { 'v', "statements", N_("Full text"), N_("Freeze the statements, and show them full screen"),
          .run = on_view },
        REPORT_BINDINGS_END,
    };
    static const ReportKind kind = { fill, bindings, true };
    report_open(&kind, _("Where the last ten seconds went"), NULL, NULL);
}
