#include "service/monitor/metrics.h"

#include "common/text.h"

#include <inttypes.h>

typedef struct {
    const char *name, *type;
    int64_t value;
    const char *help;
    const char *label; /* for an enum, which has one sample for each of its words */
    const char *const *words;
} Metric;

/* These two give one without a name after the last. */
static Metric pipeline_metric(const PipelineStatus *status, size_t index)
{
    const Metric metrics[] = {
        { "up", "gauge", status->running, .help = "Whether the pipeline runs." },
        { "status_timestamp_seconds", "gauge", status->as_of, .help = "When this file was written." },
        { "phase", "gauge", status->phase, "What the process is doing.", "phase", phase_names },
        { "health", "gauge", status->health, "The worst finding of the pipeline and its entities.", "health",
          health_names },
        { "source_connected", "gauge", status->source->connected,
          .help = "Whether SQL Server is connected." },
        { "target_connected", "gauge", status->target->connected, .help = "Whether MySQL is connected." },
        { "source_version", "gauge", position_number(status->newest),
          .help = "The newest Change Tracking version seen." },
        { "errors_total", "counter", status->errors, .help = "Errors since the process started." },
        { 0 },
    };
    return metrics[index];
}

static Metric entity_metric(const EntityStatus *entity, size_t index)
{
    CopyStatus copy = entity->copy ? *entity->copy : (CopyStatus){ .done = UNKNOWN, .total = UNKNOWN };
    const Metric metrics[] = {
        { "entity_state", "gauge", entity->state, "The state of the entity.", "state", state_names },
        { "pending_rows", "gauge", entity->pending, .help = "Changed rows that are not yet applied." },
        { "lag_seconds", "gauge", entity->lag_seconds,
          .help = "Age of the oldest change that is not yet applied." },
        { "expiry_seconds", "gauge", entity->expires_seconds,
          .help = "Least time until the position may expire." },
        { "events_total", "counter", entity->events, .help = "Net changes applied." },
        { "inserts_total", "counter", entity->inserts, .help = "Inserts applied." },
        { "updates_total", "counter", entity->updates, .help = "Updates applied." },
        { "deletes_total", "counter", entity->deletes, .help = "Deletes applied." },
        { "copied_rows", "gauge", copy.done, .help = "Rows written by the copy under way." },
        { "copy_expected_rows", "gauge", copy.total, .help = "Estimated rows of the copy under way." },
        { 0 },
    };
    return metrics[index];
}

static void append_label(GString *text, const char *name, const char *value)
{
    g_autofree char *shown = text_printable(value ? value : "", false);
    g_string_append_printf(text, "%s=\"", name);
    for (const char *at = shown; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(text, '\\');
        g_string_append_c(text, *at);
    }
    g_string_append_c(text, '"');
}

static void append_samples(GString *text, Metric metric, const char *labels)
{
    if (!metric.words && metric.value != UNKNOWN)
        g_string_append_printf(text, "ctsync_%s{%s} %" PRId64 "\n", metric.name, labels, metric.value);
    for (int i = 0; metric.words && metric.words[i]; i++)
        if (*metric.words[i])
            g_string_append_printf(text, "ctsync_%s{%s,%s=\"%s\"} %d\n", metric.name, labels, metric.label,
                                   metric.words[i], i == metric.value);
}

static bool append_heading(GString *text, Metric metric)
{
    if (metric.name)
        g_string_append_printf(text, "# HELP ctsync_%s %s\n# TYPE ctsync_%s %s\n", metric.name, metric.help,
                               metric.name, metric.type);
    return metric.name;
}

char *metrics_text(const PipelineStatus *status)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GString) pipeline = g_string_new(NULL);
    append_label(pipeline, "pipeline", status->pipeline);
    for (size_t i = 0; append_heading(text, pipeline_metric(status, i)); i++)
        append_samples(text, pipeline_metric(status, i), pipeline->str);

    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (guint e = 0; e < status->entities->len; e++) {
        GString *label = g_string_append_c(g_string_new(pipeline->str), ',');
        append_label(label, "entity", ((const EntityStatus *)status->entities->pdata[e])->name);
        g_ptr_array_add(labels, g_string_free(label, FALSE));
    }
    for (size_t i = 0; append_heading(text, entity_metric(&(EntityStatus){ 0 }, i)); i++)
        for (guint e = 0; e < labels->len; e++)
            append_samples(text, entity_metric(status->entities->pdata[e], i), labels->pdata[e]);
    return g_string_free(text, FALSE);
}
