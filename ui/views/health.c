#include "ui/views/health.h"

#include "common/text.h"
#include "ui/dashboard/actions.h"
#include "ui/dashboard/wording.h"
#include "ui/views/activity.h"
#include "ui/views/diagnosis.h"
#include "ui/views/report.h"

#include <glib/gi18n.h>

static char *size_text(const json_t *object, const char *key)
{
    int64_t bytes = member_int(object, key, -1);
    return bytes < 0 ? g_strdup("-") : g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
}

static const char *switch_text(const json_t *health, const char *key, const char *on, const char *off,
                               const char *unknown)
{
    const json_t *value = json_object_get(health, key);
    return !json_is_boolean(value) ? unknown : json_is_true(value) ? on : off;
}

static void add_settings(Doc *doc, const json_t *health)
{
    int64_t minutes = member_int(health, "retention_minutes", 0);
    g_autofree char *retention = minutes > 0 ? text_duration(minutes * 60) : g_strdup(_("unknown"));
    doc_itemf(doc, _("Retention"), "%s, %s", retention,
              switch_text(health, "auto_cleanup", _("automatic cleanup on"), _("automatic cleanup off"),
                          _("automatic cleanup unknown")));
    g_autofree char *version = member_count(health, "version");
    doc_itemf(doc, _("Version"), "%s, %s", version,
              switch_text(health, "snapshot_isolation", _("snapshot isolation on"),
                          _("snapshot isolation off"), _("snapshot isolation unknown")));
    const json_t *commits = json_object_get(health, "commit_table");
    g_autofree char *rows = member_count(commits, "rows");
    g_autofree char *size = size_text(commits, "bytes");
    if (*rows == '-')
        doc_itemf(doc, _("Commit table"), "%s", _("unknown"));
    else
        doc_itemf(doc, _("Commit table"), _("%s rows, %s"), rows, size);
    g_autoptr(GPtrArray) findings = member_findings(health);
    for (guint i = 0; i < findings->len; i++)
        doc_finding_brief(doc, findings->pdata[i]);
}

static void add_sessions(Doc *doc, const json_t *sessions, int width)
{
    static const int widths[] = { -5, 16, 9, -8, -6, -7, 0 };
    doc_columns(doc, ROLE_DIM, widths, width,
                (const char *[]){ _("SPID"), _("PROGRAM"), _("STATUS"), _("WAITS ON"), _("BLOCKS"),
                                  _("IN TXN"), _("STATEMENT") });
    for (size_t i = 0; i < json_array_size(sessions); i++) {
        const json_t *session = json_array_get(sessions, i);
        int blocker = (int)member_int(session, "blocked_by", 0);
        g_autofree char *spid = g_strdup_printf("%d", (int)member_int(session, "spid", 0));
        g_autofree char *waits = blocker ? g_strdup_printf("%d", blocker) : g_strdup("");
        g_autofree char *blocks = member_count(session, "blocking");
        g_autofree char *age = member_duration(session, "transaction_seconds");
        g_autofree char *sql = on_one_line(member_text(session, "statement"));
        doc_columns(doc, member_int(session, "blocking", 0) > 0 ? ROLE_WARNING : ROLE_PLAIN, widths, width,
                    (const char *[]){ spid, member_text(session, "program"), member_text(session, "status"),
                                      waits, blocks, age, sql });
    }
}

static void add_tables(Doc *doc, const json_t *tables, int width)
{
    const int widths[] = { width - 53, -13, -13, -12, -10, 0 };
    doc_columns(doc, ROLE_DIM, widths, width,
                (const char *[]){ _("TABLE"), _("MIN VERSION"), _("CLEANED TO"), _("SIDE ROWS"),
                                  _("SIDE SIZE"), "" });
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        g_autofree char *least = member_count(table, "min_valid_version");
        g_autofree char *cleaned = member_count(table, "cleanup_version");
        g_autofree char *rows = member_count(table, "side_rows");
        g_autofree char *size = size_text(table, "side_bytes");
        doc_columns(doc, ROLE_PLAIN, widths, width,
                    (const char *[]){ member_text(table, "name"), least, cleaned, rows, size, "" });
    }
}

static void fill(const Report *report, Doc *doc, int width)
{
    const json_t *health = report->result, *sessions = json_object_get(health, "sessions");
    add_settings(doc, health);
    doc_rule(doc, _("ctsync's sessions"), NULL);
    if (can_resume(NULL))
        doc_text(doc, ROLE_PLAIN, _("Everything is paused, and the pipeline is not connected."));
    else if (json_array_size(sessions))
        add_sessions(doc, sessions, width);
    else
        activity_add_connections(doc, report->activity, "source", width);
    const json_t *unknown = json_object_get(health, "unknown");
    if (json_array_size(unknown))
        doc_rule(doc, _("Unknown to this login"), NULL);
    for (size_t i = 0; i < json_array_size(unknown); i++) {
        doc_text(doc, ROLE_PLAIN, member_text(json_array_get(unknown, i), "what"));
        doc_text(doc, ROLE_ACCENT, member_text(json_array_get(unknown, i), "grant"));
    }
    doc_rule(doc, _("Tracked tables"), NULL);
    add_tables(doc, json_object_get(health, "tables"), width);
}

static bool has_findings(void *self)
{
    return json_array_size(json_object_get(((Report *)self)->result, "findings")) > 0;
}

static void on_findings(void *self)
{
    diagnosis_open_answer(COMMAND_HEALTH, ((Report *)self)->result);
}

void health_view_open(void)
{
    static const Binding bindings[] = {
        { 'P', "suspend", N_("Pause all"), N_("Pause everything and disconnect from the source"),
          action_suspend, .offered = can_suspend, .acts = true },
        { 'u', "resume", N_("Resume"), N_("Connect again and go on"), action_resume, .offered = can_resume,
          .acts = true },
        { '!', "findings", N_("Problems"), N_("Show these findings with their fixes"), on_findings,
          .offered = has_findings },
        { 'r', "recheck", N_("Recheck"), N_("Look again"), .run = report_ask_again },
        REPORT_BINDINGS_END,
    };
    static const ReportKind kind = { fill, bindings, true };
    report_open(&kind, _("Source health"), _("Looking at the source"), &(Command){ .kind = COMMAND_HEALTH });
}
