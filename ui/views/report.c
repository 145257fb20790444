#include "ui/views/report.h"

#include "ui/app/pipeline_link.h"
#include "ui/dashboard/wording.h"
#include "ui/widgets/job.h"

#include <stdlib.h>

static void on_answer(void *self, json_t *result, const Finding *why)
{
    Report *report = self;
    json_decref(report->result);
    report->result = json_incref(result);
    finding_free(report->failure);
    report->failure = finding_copy(why);
    report->width = 0;
}

static void on_interrupted(void *self)
{
    if (!((Report *)self)->result)
        app_close(self);
}

void report_ask(Report *report, const char *label, const Command *command)
{
    if (!jobs_running(report))
        link_call((Caller){ report, label, on_answer, .interrupted = on_interrupted }, command);
}

void report_ask_again(void *report)
{
    const Report *asked = report;
    report_ask(report, asked->label, asked->command);
}

static void on_activity(void *self, json_t *result, const Finding *why)
{
    Report *report = self;
    json_decref(report->activity);
    report->activity = json_incref(result);
    report->polling = false;
    report->width = 0;
    if (!report->command)
        on_answer(report, result, why);
}

static gboolean poll_activity(void *self)
{
    Report *report = self;
    if (!report->polling && app_is_top(report)) {
        report->polling = true;
        link_call((Caller){ .owner = report, .answer = on_activity }, &(Command){ .kind = COMMAND_ACTIVITY });
    }
    return G_SOURCE_CONTINUE;
}

static void report_draw(void *self, Rect area)
{
    Report *report = self;
    draw_pipeline_header(cut_top(&area, 1));
    draw_rule(cut_top(&area, 1), report->title, NULL);
    draw_rule(cut_bottom(&area, 1), NULL, NULL);
    area = inset(area, 1);
    if (report->width != area.width) {
        report->width = area.width;
        doc_clear(report->doc);
        if (report->failure)
            doc_finding(report->doc, report->failure);
        else if (report->result)
            report->kind->fill(report, report->doc, area.width);
    }
    doc_draw(report->doc, area);
}

static bool report_key(void *self, int key)
{
    return doc_key(((Report *)self)->doc, key == ' ' ? K_PAGE_DOWN : key);
}

static void report_free(void *self)
{
    Report *report = self;
    g_clear_handle_id(&report->timer, g_source_remove);
    g_free(report->title);
    command_free(report->command);
    json_decref(report->result);
    json_decref(report->activity);
    finding_free(report->failure);
    doc_free(report->doc);
    g_free(report);
}

void report_open(const ReportKind *kind, const char *title, const char *label, const Command *command)
{
    Report *report = g_new0(Report, 1);
    report->kind = kind;
    report->class = (ScreenClass){ .draw = report_draw,
                                   .bindings = kind->bindings,
                                   .key = report_key,
                                   .free = report_free,
                                   .inherits_commands = true };
    report->title = g_strdup(title);
    report->label = label;
    report->command = struct_copy(&command_codec, command);
    report->doc = doc_new();
    app_push(&report->class, report);
    if (command)
        report_ask_again(report);
    if (kind->follows_activity) {
        poll_activity(report);
        report->timer = g_timeout_add(link_interval(), poll_activity, report);
    }
}

void doc_columns(Doc *doc, Role role, const int *widths, int width, const char *const *cells)
{
    g_autoptr(GString) row = g_string_new(NULL);
    for (;; widths++, cells++) {
        int own = *widths ? abs(*widths) : width;
        int padding = *widths < 0 ? MAX(own - cells_of(*cells), 0) : 0;
        g_autofree char *cell = cells_fit(*cells, own - padding);
        g_string_append_printf(row, "%*s%s ", padding, "", cell);
        width -= own + 1;
        if (!*widths)
            break;
    }
    doc_text(doc, role, row->str);
}
