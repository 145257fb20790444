#include "ui/views/verify.h"

#include "common/text.h"
#include "ui/dashboard/wording.h"
#include "ui/views/report.h"
#include "ui/widgets/dialog.h"

#include <glib/gi18n.h>

static int64_t differences_of(const json_t *entity)
{
    return member_int(entity, "missing", 0) + member_int(entity, "extra", 0) +
           member_int(entity, "different", 0);
}

static bool unrepaired(const json_t *entity)
{
    return differences_of(entity) > 0 && !member_flag(entity, "repaired");
}

static bool has_finding(const json_t *entity)
{
    return json_is_object(json_object_get(entity, "finding"));
}

static const char *outcome_text(const json_t *entity)
{
    if (differences_of(entity) == 0)
        return has_finding(entity) ? _("not compared") : _("equal");
    return unrepaired(entity) ? _("DIFFERS") : _("repaired");
}

static void add_tally(Doc *doc, const json_t *entity, const int *widths, int width)
{
    g_autofree char *rows = member_count(entity, "source_rows");
    g_autofree char *missing = member_count(entity, "missing");
    g_autofree char *extra = member_count(entity, "extra");
    g_autofree char *different = member_count(entity, "different");
    doc_columns(doc, unrepaired(entity) || has_finding(entity) ? ROLE_WARNING : ROLE_PLAIN, widths, width,
                (const char *[]){ member_text(entity, "name"), rows, missing, extra, different,
                                  outcome_text(entity) });
}

static void add_samples(Doc *doc, const json_t *entity, const char *kind, const char *label)
{
    const json_t *samples = json_object_get(entity, "samples");
    g_autoptr(GString) keys = g_string_new(NULL);
    int64_t unnamed = member_int(entity, kind, 0);
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        if (!member_is(sample, "kind", kind))
            continue;
        g_autofree char *columns = member_list(sample, "columns");
        g_autofree char *key = text_printable(member_text(sample, "key"), false);
        g_string_append_printf(keys, "%s%s", keys->len ? "; " : "", key);
        if (*columns)
            g_string_append_printf(keys, " (%s)", columns);
        unnamed--;
    }
    g_autofree char *more = text_count(unnamed);
    if (keys->len && unnamed > 0)
        doc_itemf(doc, label, _("%s and %s more"), keys->str, more);
    else if (keys->len)
        doc_itemf(doc, label, "%s", keys->str);
}

static void add_details(Doc *doc, const json_t *entity)
{
    g_autoptr(Finding) finding = finding_from_json(json_object_get(entity, "finding"));
    int64_t in_flight = member_int(entity, "in_flight", 0);
    if (!finding && differences_of(entity) == 0 && in_flight == 0)
        return;
    doc_rule(doc, member_text(entity, "name"), NULL);
    if (finding)
        doc_finding(doc, finding);
    bool done = member_flag(entity, "repaired");
    add_samples(doc, entity, "extra", done ? _("Deleted") : _("To delete"));
    add_samples(doc, entity, "missing", done ? _("Inserted") : _("To insert"));
    add_samples(doc, entity, "different", done ? _("Updated") : _("To update"));
    g_autofree char *flying = text_count(in_flight);
    if (in_flight > 0)
        doc_itemf(doc, _("In flight"),
                  ngettext("%s row has a newer change on its way, and was not judged.",
                           "%s rows have newer changes on their way, and were not judged.", in_flight),
                  flying);
}

static void fill(const Report *report, Doc *doc, int width)
{
    const json_t *entities = json_object_get(report->result, "entities");
    const int widths[] = { width - 59, -11, -9, -9, -10, 0 };
    doc_columns(doc, ROLE_DIM, widths, width,
                (const char *[]){ _("ENTITY"), _("ROWS"), _("MISSING"), _("EXTRA"), _("DIFFERENT"), "" });
    for (int pass = 0; pass < 2; pass++) { /* those that are equal come last */
        for (size_t i = 0; i < json_array_size(entities); i++) {
            const json_t *entity = json_array_get(entities, i);
            if ((differences_of(entity) == 0 && !has_finding(entity)) == pass)
                add_tally(doc, entity, widths, width);
        }
    }
    for (size_t i = 0; i < json_array_size(entities); i++)
        add_details(doc, json_array_get(entities, i));
}

static json_t *damaged_entities(const Report *report)
{
    const json_t *entities = json_object_get(report->result, "entities");
    json_t *damaged = json_array();
    for (size_t i = 0; i < json_array_size(entities); i++)
        if (unrepaired(json_array_get(entities, i)))
            json_array_append(damaged, json_array_get(entities, i));
    return damaged;
}

static bool can_repair(void *self)
{
    g_autoptr(json_t) damaged = damaged_entities(self);
    return json_array_size(damaged) > 0;
}

static bool needs_consent(const json_t *damaged)
{
    for (size_t i = 0; i < json_array_size(damaged); i++) {
        const json_t *entity = json_array_get(damaged, i);
        g_autoptr(Finding) finding = finding_from_json(json_object_get(entity, "finding"));
        if (finding_is(finding, FINDING_CONSENT_NEEDED) ||
            member_int(entity, "extra", 0) * 10 > member_int(entity, "target_rows", 0))
            return true;
    }
    return false;
}

static void on_confirmed(void *self)
{
    g_autoptr(json_t) damaged = damaged_entities(self);
    g_autofree char **names = g_new0(char *, json_array_size(damaged) + 1);
    for (size_t i = 0; i < json_array_size(damaged); i++)
        names[i] = (char *)member_text(json_array_get(damaged, i), "name");
    report_ask(self, _("Repairing"), &(Command){ COMMAND_REPAIR, names, .yes = needs_consent(damaged) });
}

static void on_repair(void *self)
{
    g_autoptr(json_t) damaged = damaged_entities(self);
    int64_t all = 0, extra = 0;
    for (size_t i = 0; i < json_array_size(damaged); i++) {
        all += differences_of(json_array_get(damaged, i));
        extra += member_int(json_array_get(damaged, i), "extra", 0);
    }
    g_autofree char *title = entities_text(
        json_array_size(damaged), member_text(json_array_get(damaged, 0), "name"), _("Repair %s?"),
        ngettext("Repair %zu entity?", "Repair %zu entities?", json_array_size(damaged)));
    g_autofree char *written = text_count(all - extra);
    g_autofree char *deleted = text_count(extra);
    g_autofree char *counts = g_strdup_printf(_("Rows to write: %s. Rows to DELETE: %s."), written, deleted);
    g_autofree char *text =
        g_strjoin("\n", counts, _("Each row is read from the source again before it is touched."),
                  needs_consent(damaged) ? _("That deletes more than a tenth of a table.") : NULL, NULL);
    confirm_open(title, text, NULL, _("Repair"), on_confirmed, self);
}

static void on_verify_again(void *self)
{
    Report *report = self;
    report_ask(report, _("Comparing both sides"),
               &(Command){ COMMAND_VERIFY, .entities = report->command->entities });
}

void verify_view_open(const Command *command)
{
    static const Binding bindings[] = {
        { 'a', "apply", N_("Repair"), N_("Write the differences, after confirmation"), on_repair,
          .offered = can_repair, .acts = true },
        { 'r', "recheck", N_("Verify again"), N_("Compare both sides again"), .run = on_verify_again },
        REPORT_BINDINGS_END,
    };
    static const ReportKind kind = { fill, bindings, false };
    guint count = g_strv_length(command->entities);
    g_autofree char *title = command->kind == COMMAND_VERIFY
                                 ? entities_text(count, command->entities[0], _("Verify %s"),
                                                 ngettext("Verify %zu entity", "Verify %zu entities", count))
                                 : entities_text(count, command->entities[0], _("Repair %s"),
                                                 ngettext("Repair %zu entity", "Repair %zu entities", count));
    report_open(&kind, title, _("Comparing both sides"), command);
}
