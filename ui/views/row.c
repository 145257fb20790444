#include "ui/views/row.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/wording.h"
#include "ui/views/report.h"
#include "ui/widgets/dialog.h"
#include "ui/widgets/pager.h"

#include <glib/gi18n.h>

typedef struct {
    const char *name, *pending, *applied;
} OperationWords;

static const OperationWords *operation_words(const json_t *change)
{
    static const OperationWords words[] = {
        { N_("insert"), N_("insert at version %s, PENDING"), N_("insert at version %s, applied") },
        { N_("delete"), N_("delete at version %s, PENDING"), N_("delete at version %s, applied") },
        { N_("update"), N_("update at version %s, PENDING"), N_("update at version %s, applied") },
    };
    const char *operation = member_text(change, "operation");
    int letter = operation ? g_ascii_toupper(*operation) : 0;
    return &words[letter == 'I' ? 0 : letter == 'D' ? 1 : 2];
}

static void add_change(Doc *doc, const json_t *change)
{
    if (!json_is_object(change)) {
        doc_itemf(doc, _("Change"), "%s", _("none is on record"));
        return;
    }
    g_autofree char *version = member_count(change, "version");
    g_autofree char *columns = member_list(change, "columns");
    const OperationWords *words = operation_words(change);
    doc_itemf(doc, _("Change"), _(member_flag(change, "pending") ? words->pending : words->applied), version);
    if (*columns)
        doc_itemf(doc, _("Columns"), "%s", columns);
}

static const char *verdict_text(const json_t *row, size_t differing)
{
    bool in_source = member_flag(row, "in_source"), in_target = member_flag(row, "in_target");
    if (in_source && in_target)
        return differing ? _("DIFFERENT in the columns marked !") : _("equal on both sides");
    if (in_source)
        return _("MISSING from the target");
    return in_target ? _("EXTRA: only in the target") : _("on neither side");
}

static const char *value_text(const json_t *row, const json_t *field, bool source)
{
    if (!member_flag(row, source ? "in_source" : "in_target"))
        return "-";
    const char *value = member_text(field, source ? "source" : "target");
    return !value ? "NULL" : *value ? value : "''";
}

static void fill_row(const Report *report, Doc *doc, int width)
{
    const json_t *row = report->result, *fields = json_object_get(row, "fields");
    size_t differing = 0;
    int names = cells_of(_("COLUMN"));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        differing += member_flag(json_array_get(fields, i), "differs");
        names = MAX(names, MIN(cells_of(member_text(json_array_get(fields, i), "name")), width / 4));
    }
    doc_itemf(doc, _("Key"), "%s", member_text(row, "key"));
    doc_item(doc, ROLE_STRONG, _("Row"), differing ? ROLE_WARNING : ROLE_OK, verdict_text(row, differing));
    add_change(doc, json_object_get(row, "change"));
    doc_rule(doc, NULL, NULL);
    const int widths[] = { 1, names + 1, (width - names - 5) / 2, 0 };
    doc_columns(doc, ROLE_DIM, widths, width, (const char *[]){ "", _("COLUMN"), _("SOURCE"), _("TARGET") });
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        bool differs = member_flag(field, "differs");
        doc_columns(doc, differs ? ROLE_WARNING : ROLE_PLAIN, widths, width,
                    (const char *[]){ differs ? "!" : "", member_text(field, "name"),
                                      value_text(row, field, true), value_text(row, field, false) });
    }
}

static void on_values(void *self)
{
    const json_t *row = ((Report *)self)->result, *fields = json_object_get(row, "fields");
    Doc *doc = doc_new();
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        doc_rule(doc, member_text(field, "name"), member_flag(field, "differs") ? _("differs") : NULL);
        doc_itemf(doc, _("Source"), "%s", value_text(row, field, true));
        doc_itemf(doc, _("Target"), "%s", value_text(row, field, false));
    }
    pager_open(_("Whole values"), doc);
}

static void on_sent(void *self, json_t *result G_GNUC_UNUSED, const Finding *why)
{
    if (why)
        finding_open(_("That did not work"), why);
    else
        report_ask_again(self);
}

static void on_send(void *self)
{
    Command command = *((Report *)self)->command;
    command.kind = COMMAND_RESYNC;
    link_call((Caller){ .owner = self, .label = _("Sending the row again"), .answer = on_sent }, &command);
}

static void on_resync(void *self)
{
    if (member_flag(((Report *)self)->result, "in_source"))
        on_send(self);
    else
        confirm_open(_("Resync the row?"), _("The source has no such row, so the target's will be deleted."),
                     NULL, _("Resync"), on_send, self);
}

static bool has_result(void *self)
{
    return ((Report *)self)->result;
}

void row_view_open(const Command *command)
{
    static const Binding bindings[] = {
        { 's', "send", N_("Resync"), N_("Send this row again"), on_resync, .offered = has_result,
          .acts = true },
        { 'v', "values", N_("Whole values"), N_("Show long values uncut"), on_values, .offered = has_result },
        { 'r', "recheck", N_("Recheck"), N_("Look again"), .run = report_ask_again },
        REPORT_BINDINGS_END,
    };
    static const ReportKind kind = { fill_row, bindings, false };
    g_autofree char *title = g_strdup_printf(_("A row of %s"), command->entities[0]);
    report_open(&kind, title, _("Reading the row on both sides"), command);
}

static void fill_changes(const Report *report, Doc *doc, int width)
{
    const json_t *changes = json_object_get(report->result, "changes");
    int64_t total = member_int(report->result, "total", 0);
    g_autofree char *count = text_count(total);
    g_autofree char *since = member_count(report->result, "since");
    doc_printf(
        doc, ROLE_PLAIN,
        ngettext("%s row has changed since version %s.", "%s rows have changed since version %s.", total),
        count, since);
    if (total > (int64_t)json_array_size(changes))
        doc_printf(doc, ROLE_PLAIN, _("The list has %zu of them."), json_array_size(changes));
    if (total == 0)
        return;
    doc_blank(doc);
    const int widths[] = { -13, 11, (width - 26) / 2, 0 };
    doc_columns(doc, ROLE_DIM, widths, width,
                (const char *[]){ _("VERSION"), _("OPERATION"), _("KEY"), _("CHANGED COLUMNS") });
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        g_autofree char *version = member_count(change, "version");
        g_autofree char *columns = member_list(change, "columns");
        doc_columns(doc, ROLE_PLAIN, widths, width,
                    (const char *[]){ version, _(operation_words(change)->name), member_text(change, "key"),
                                      *columns ? columns : "-" });
    }
}

void changes_view_open(const Command *command)
{
    static const Binding bindings[] = {
        { 'r', "recheck", N_("Recheck"), N_("Look again"), .run = report_ask_again },
        REPORT_BINDINGS_END,
    };
    static const ReportKind kind = { fill_changes, bindings, false };
    guint count = g_strv_length(command->entities);
    g_autofree char *title =
        entities_text(count, command->entities[0], _("Pending changes of %s"),
                      ngettext("Pending changes of %zu entity", "Pending changes of %zu entities", count));
    report_open(&kind, title, _("Reading the changes"), command);
}
