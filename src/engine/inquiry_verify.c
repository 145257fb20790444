#include "engine/inquiry.h"

#include "engine/compare/compare.h"
#include "engine/proof.h"
#include "engine/subjects.h"
#include "model/text.h"

#include <glib/gi18n.h>

#define PROGRESS_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    Request *request;
    const Mapping *mapping;
    int64_t reported_at;
} Progress;

static void report_progress(int64_t rows, void *data)
{
    Progress *progress = data;
    int64_t now = g_get_monotonic_time();
    if (now - progress->reported_at < PROGRESS_INTERVAL)
        return;
    progress->reported_at = now;
    request_progress(progress->request, progress->mapping->entity, rows,
                     MAX(progress->mapping->table->rows, rows));
}

static bool is_comparable(const Subject *subject, Finding **why)
{
    const Record *record = subject->record;
    if (subject->plan->stop)
        return fail(why, finding_copy(subject->plan->stop));
    if (record->work != WORK_EMPTY && record->work != WORK_COPY && record->work != WORK_MIRROR)
        return true;
    Finding *finding =
        finding_new("copy-unfinished", _("The copy of %s is not finished, so it cannot be verified yet."),
                    record->entity);
    finding_advice(finding, _("Let the pipeline finish the copy, and verify then."));
    return fail(why, finding_entity(finding, record->entity));
}

static json_t *verify_entity(const Subjects *subjects, size_t index, Request *request, Finding **why)
{
    g_auto(Subject) subject = { 0 };
    if (!subjects_take(subjects, index, &subject, why) || !is_comparable(&subject, why))
        return NULL;
    Progress progress = { request, subject.plan->mapping, 0 };
    CompareJob job = { .source = subjects->source,
                       .target = subjects->target,
                       .pipeline = subjects->config->name,
                       .mapping = subject.plan->mapping,
                       .table = subject.table,
                       .partial = subject.record->partial,
                       .max_rows_per_second = subjects->config->max_rows_per_second,
                       .stop = request->stop,
                       .on_progress = report_progress,
                       .data = &progress };
    report_progress(0, &progress);
    g_autoptr(Differences) differences = compare(&job, why);
    if (!differences)
        return NULL;
    return prove_comparison(job.source, subjects->entities->pdata[index], job.mapping, false, why)
               ? differences_to_json(differences)
               : NULL;
}

static json_t *verify_all(const Config *config, Request *request, Finding **why)
{
    g_autoptr(Subjects) subjects = subjects_open(config, request, why);
    if (!subjects)
        return NULL;
    g_autoptr(json_t) results = json_array();
    for (size_t i = 0; i < subjects->entities->len; i++) {
        const char *name = ((const EntityConfig *)subjects->entities->pdata[i])->name;
        if (!subjects_reconnect(subjects, why))
            return NULL;
        g_autoptr(Finding) obstacle = NULL;
        json_t *result = verify_entity(subjects, i, request, &obstacle);
        if (!result)
            result = json_pack("{so si si si so}", "name", text_to_json(name), "missing", 0, "extra", 0,
                               "different", 0, "finding", finding_to_json(finding_entity(obstacle, name)));
        json_array_append_new(results, result);
        if (!stop_check(request->stop, why))
            return NULL;
    }
    return json_pack("{sO}", "entities", results);
}

void inquire_verify(const Config *config, Request *request)
{
    Finding *why = NULL;
    json_t *result = verify_all(config, request, &why);
    if (result)
        request_succeed(request, result);
    else
        request_fail(request, why);
}
