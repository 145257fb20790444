/* The SQL that the pipeline sends, and where its time goes. */
#include "ui/views/views.h"

#include "ui/dashboard/wording.h"
#include "ui/widgets/pager.h"

#include <glib/gi18n.h>

static const char *side_text(const json_t *object)
{
    return member_is(object, "side", "source") ? _("source") : _("target");
}

static const char *milliseconds_text(const json_t *object, const char *key)
{
    if (!json_is_number(json_object_get(object, key)))
        return "-";
    int64_t ms = (int64_t)json_number_value(json_object_get(object, key));
    return ms < 10000 ? scratch_printf(_("%dms"), (int)ms) : scratch(text_duration(ms / 1000));
}

void activity_add_connections(const Report *report, const char *side)
{
    static const int widths[] = { 7, 10, -7, -8, -8, 0 };
    report_row(report, ROLE_DIM, widths, _("SIDE"), _("PURPOSE"), _("SESSION"), _("RUNNING"), _("IN TXN"),
               _("STATEMENT"));
    g_autoptr(GPtrArray) connections = member_items(report->activity, "connections");
    FOR_EACH(const json_t *, connection, connections) {
        g_autofree char *sql = on_one_line(member_text(connection, "sql"));
        if (!side || member_is(connection, "side", side))
            report_row(report, ROLE_PLAIN, widths, side_text(connection), member_text(connection, "purpose"),
                       scratch_printf("%" G_GINT64_FORMAT, member_int(connection, "session", 0)),
                       milliseconds_text(connection, "running_ms"),
                       milliseconds_text(connection, "transaction_ms"), *sql ? sql : _("idle"));
    }
}

static void add_share(const Report *report, const char *key, const char *label)
{
    const json_t *share = json_object_get(json_object_get(report->result, "time"), key);
    int percent = (int)(json_number_value(share) * 100 + 0.49);
    doc_itemf(report->doc, label, "%s %3d%%", bar_text(percent, 100, 40), percent);
}

static void fill(const Report *report)
{
    add_share(report, "source", _("Source"));
    add_share(report, "target", _("Target"));
    add_share(report, "waiting", _("Waiting"));
    doc_rule(report->doc, _("Connections"), NULL);
    activity_add_connections(report, NULL);
    doc_rule(report->doc, _("Latest statements"), NULL);
    static const int widths[] = { 8, 7, -7, -6, 0 };
    report_row(report, ROLE_DIM, widths, _("TIME"), _("SIDE"), _("TOOK"), _("TIMES"), _("STATEMENT"));
    const json_t *recent = json_object_get(report->result, "recent");
    for (size_t i = json_array_size(recent); i-- > 0;) {
        const json_t *statement = json_array_get(recent, i);
        report_row(report, ROLE_PLAIN, widths, member_number(statement, "time", clock_text),
                   side_text(statement), milliseconds_text(statement, "ms"),
                   member_count(statement, "repeats"), scratch(on_one_line(member_text(statement, "sql"))));
    }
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

void activity_view_open(void *opener G_GNUC_UNUSED)
{
    static const Binding bindings[] = {
        { 'v', "statements", N_("Full text"), N_("Freeze the statements, and show them full screen"),
          .run = on_view },
        REPORT_BINDINGS_END,
    };
    report_follow_activity(report_open(fill, bindings, _("Where the last ten seconds went"), NULL, NULL));
}
