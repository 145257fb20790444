/* Shows more of one entity: a row on both sides, and what is pending. */
#include "ui/views/views.h"

#include "ui/app/pipeline_link.h"
#include "ui/dashboard/wording.h"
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
    const char *version = member_count(change, "version"), *columns = member_list(change, "columns");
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

static void fill_row(const Report *report)
{
    const json_t *row = report->result;
    g_autoptr(GPtrArray) fields = member_items(row, "fields");
    size_t differing = 0;
    int names = cells_of(_("COLUMN"));
    FOR_EACH(const json_t *, field, fields) {
        differing += member_flag(field, "differs");
        names = MAX(names, MIN(cells_of(member_text(field, "name")), report->width / 4));
    }
    doc_itemf(report->doc, _("Key"), "%s", member_text(row, "key"));
    doc_item(report->doc, ROLE_STRONG, _("Row"), differing ? ROLE_WARNING : ROLE_OK,
             verdict_text(row, differing));
    add_change(report->doc, json_object_get(row, "change"));
    doc_rule(report->doc, NULL, NULL);
    const int widths[] = { 1, names + 1, (report->width - names - 5) / 2, 0 };
    report_row(report, ROLE_DIM, widths, "", _("COLUMN"), _("SOURCE"), _("TARGET"));
    FOR_EACH(const json_t *, field, fields) {
        bool differs = member_flag(field, "differs");
        report_row(report, differs ? ROLE_WARNING : ROLE_PLAIN, widths, differs ? "!" : "",
                   member_text(field, "name"), value_text(row, field, true), value_text(row, field, false));
    }
}

static void on_values(void *self)
{
    const json_t *row = ((Report *)self)->result;
    g_autoptr(GPtrArray) fields = member_items(row, "fields");
    Doc *doc = doc_new();
    FOR_EACH(const json_t *, field, fields) {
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
    const char *title = scratch_printf(_("A row of %s"), command->entities[0]);
    report_open(fill_row, bindings, title, _("Reading the row on both sides"), command);
}

static void fill_changes(const Report *report)
{
    g_autoptr(GPtrArray) changes = member_items(report->result, "changes");
    int64_t total = member_int(report->result, "total", 0);
    doc_printf(
        report->doc, ROLE_PLAIN,
        ngettext("%s row has changed since version %s.", "%s rows have changed since version %s.", total),
        count_text(total), member_count(report->result, "since"));
    if (total > changes->len)
        doc_printf(report->doc, ROLE_PLAIN, _("The list has %zu of them."), (size_t)changes->len);
    if (total == 0)
        return;
    doc_blank(report->doc);
    const int widths[] = { -13, 11, (report->width - 26) / 2, 0 };
    report_row(report, ROLE_DIM, widths, _("VERSION"), _("OPERATION"), _("KEY"), _("CHANGED COLUMNS"));
    FOR_EACH(const json_t *, change, changes) {
        const char *columns = member_list(change, "columns");
        report_row(report, ROLE_PLAIN, widths, member_count(change, "version"),
                   _(operation_words(change)->name), member_text(change, "key"), *columns ? columns : "-");
    }
}

void changes_view_open(const Command *command)
{
    static const Binding bindings[] = {
        { 'r', "recheck", N_("Recheck"), N_("Look again"), .run = report_ask_again },
        REPORT_BINDINGS_END,
    };
    guint count = g_strv_length(command->entities);
    const char *title =
        entities_text(count, command->entities[0], _("Pending changes of %s"),
                      ngettext("Pending changes of %zu entity", "Pending changes of %zu entities", count));
    report_open(fill_changes, bindings, title, _("Reading the changes"), command);
}
