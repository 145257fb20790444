#include "query/query.h"

#include "common/text.h"
#include "compare/compare.h"
#include "query/entity_lookup.h"
#include "source/sqlserver/read_checks.h"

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

static bool is_comparable(const FoundEntity *subject, Finding **why)
{
    const EntityRecord *record = subject->record;
    if (subject->plan->stop)
        return fail(why, finding_copy(subject->plan->stop));
    if (record->work != STAGE_EMPTYING && record->work != STAGE_COPYING && record->work != STAGE_MIRRORING)
        return true;
    Finding *finding =
        finding_new(FINDING_COPY_UNFINISHED,
                    _("The copy of %s is not finished, so it cannot be verified yet."), record->entity);
    finding_advice(finding, _("Let the pipeline finish the copy, and verify then."));
    return fail(why, finding_entity(finding, record->entity));
}

static json_t *verify_entity(const EntityLookup *lookup, size_t index, Request *request, Finding **why)
{
    g_auto(FoundEntity) subject = { 0 };
    if (!lookup_entity(lookup, index, &subject, why) || !is_comparable(&subject, why))
        return NULL;
    Progress progress = { request, subject.plan->mapping, 0 };
    CompareJob job = { .source = lookup->source,
                       .target = lookup->target,
                       .pipeline = lookup->config->name,
                       .mapping = subject.plan->mapping,
                       .table = subject.table,
                       .partial = subject.record->partial,
                       .max_rows_per_second = lookup->config->max_rows_per_second,
                       .cancel = request->cancel,
                       .on_progress = report_progress,
                       .data = &progress };
    report_progress(0, &progress);
    g_autoptr(Differences) differences = compare(&job, why);
    if (!differences)
        return NULL;
    return source_confirm_comparison(job.source, lookup->entities->pdata[index], job.mapping, false, why)
               ? differences_to_json(differences)
               : NULL;
}

static json_t *verify_all(const Config *config, Request *request, Finding **why)
{
    g_autoptr(EntityLookup) lookup = lookup_open(config, request, why);
    if (!lookup)
        return NULL;
    g_autoptr(json_t) results = json_array();
    for (size_t i = 0; i < lookup->entities->len; i++) {
        const char *name = ((const EntityConfig *)lookup->entities->pdata[i])->name;
        if (!lookup_reconnect(lookup, why))
            return NULL;
        g_autoptr(Finding) obstacle = NULL;
        json_t *result = verify_entity(lookup, i, request, &obstacle);
        if (!result)
            result = json_pack("{so si si si so}", "name", text_to_json(name), "missing", 0, "extra", 0,
                               "different", 0, "finding", finding_to_json(finding_entity(obstacle, name)));
        json_array_append_new(results, result);
        if (!cancel_check(request->cancel, why))
            return NULL;
    }
    return json_pack("{sO}", "entities", results);
}

void query_verify(const Config *config, Request *request)
{
    Finding *why = NULL;
    json_t *result = verify_all(config, request, &why);
    if (result)
        request_succeed(request, result);
    else
        request_fail(request, why);
}
