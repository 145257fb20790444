#include "service/monitor/metrics.h"

#include "common/text.h"

typedef struct {
    const char *name, *type;
    const char *member, *inner; /* where the status has it */
    const char *const *choices; /* for a word: one sample each, labelled with the member's name */
    const char *help;
} Metric;

static const char *const phases[] = { "connecting", "replicating", "retrying", "standby",
                                      "suspended",  "stopped",     NULL };
static const char *const healths[] = { "ok", "warning", "error", NULL };
static const char *const states[] = { "hold", "copying", "active", "error", NULL };

static const Metric pipeline_metrics[] = {
    { "up", "gauge", "running", NULL, NULL, "Whether the pipeline runs." },
    { "status_timestamp_seconds", "gauge", "as_of", NULL, NULL, "When this file was written." },
    { "phase", "gauge", "phase", NULL, phases, "What the process is doing." },
    { "health", "gauge", "health", NULL, healths, "The worst finding of the pipeline and its entities." },
    { "source_connected", "gauge", "source", "connected", NULL, "Whether SQL Server is connected." },
    { "target_connected", "gauge", "target", "connected", NULL, "Whether MySQL is connected." },
    { "source_version", "gauge", "version", NULL, NULL, "The newest Change Tracking version seen." },
    { "errors_total", "counter", "errors", NULL, NULL, "Errors since the process started." },
};

static const Metric entity_metrics[] = {
    { "entity_state", "gauge", "state", NULL, states, "The state of the entity." },
    { "pending_rows", "gauge", "pending", NULL, NULL, "Changed rows that are not yet applied." },
    { "lag_seconds", "gauge", "lag_seconds", NULL, NULL,
      "Age of the oldest change that is not yet applied." },
    { "expiry_seconds", "gauge", "expires_seconds", NULL, NULL, "Least time until the position may expire." },
    { "events_total", "counter", "events", NULL, NULL, "Net changes applied." },
    { "inserts_total", "counter", "inserts", NULL, NULL, "Inserts applied." },
    { "updates_total", "counter", "updates", NULL, NULL, "Updates applied." },
    { "deletes_total", "counter", "deletes", NULL, NULL, "Deletes applied." },
    { "copied_rows", "gauge", "copy", "done", NULL, "Rows written by the copy under way." },
    { "copy_expected_rows", "gauge", "copy", "total", NULL, "Estimated rows of the copy under way." },
};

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

static void append_samples(GString *text, const Metric *metric, const char *labels, const json_t *subject)
{
    const json_t *value = json_object_get(subject, metric->member);
    if (metric->inner)
        value = json_object_get(value, metric->inner);
    if (json_is_number(value) || json_is_boolean(value))
        g_string_append_printf(text, "ctsync_%s{%s} %.17g\n", metric->name, labels,
                               json_is_true(value) ? 1 : json_number_value(value));
    for (const char *const *choice = metric->choices; choice && *choice && json_is_string(value); choice++)
        g_string_append_printf(text, "ctsync_%s{%s,%s=\"%s\"} %d\n", metric->name, labels, metric->member,
                               *choice, g_str_equal(*choice, json_string_value(value)));
}

static void append_heading(GString *text, const Metric *metric)
{
    g_string_append_printf(text, "# HELP ctsync_%s %s\n# TYPE ctsync_%s %s\n", metric->name, metric->help,
                           metric->name, metric->type);
}

char *metrics_text(const json_t *status)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GString) pipeline = g_string_new(NULL);
    append_label(pipeline, "pipeline", member_text(status, "pipeline"));
    for (size_t i = 0; i < G_N_ELEMENTS(pipeline_metrics); i++) {
        append_heading(text, &pipeline_metrics[i]);
        append_samples(text, &pipeline_metrics[i], pipeline->str, status);
    }

    const json_t *entities = json_object_get(status, "entities");
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(entities); i++) {
        GString *label = g_string_append_c(g_string_new(pipeline->str), ',');
        append_label(label, "entity", member_text(json_array_get(entities, i), "name"));
        g_ptr_array_add(labels, g_string_free(label, FALSE));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(entity_metrics); i++) {
        append_heading(text, &entity_metrics[i]);
        for (guint e = 0; e < labels->len; e++)
            append_samples(text, &entity_metrics[i], labels->pdata[e], json_array_get(entities, e));
    }
    return g_string_free(text, FALSE);
}
