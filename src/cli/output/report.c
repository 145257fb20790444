#include "cli/output/report.h"

#include "cli/output/grid.h"
#include "common/text.h"

#include <glib/gi18n.h>
#include <inttypes.h>

enum { STATE_COUNT = 4 };
static const char *const states[] = { "active", "copying", "hold", "error", NULL };
static const char *const state_labels[] = { NC_("state", "Active"), NC_("state", "Copying"),
                                            NC_("state", "Hold"), NC_("state", "Error") };

static const char *state_label(int state)
{
    return g_dpgettext2(NULL, "state", state_labels[state]);
}

static const char *describe_phase(const json_t *status)
{
    static const char *const phases[] = { "connecting", "replicating", "retrying",
                                          "standby",    "suspended",   NULL };
    static const char *const labels[] = { N_("connecting"),  N_("replicating"), N_("waiting for a server"),
                                          N_("standing by"), N_("suspended"),   N_("running") };
    if (json_is_null(json_object_get(status, "running")))
        return _("state unknown");
    if (!member_flag(status, "running"))
        return _("not running");
    return _(labels[text_choice(phases, member_text(status, "phase"), G_N_ELEMENTS(labels) - 1)]);
}

static const char *verdict(const json_t *status)
{
    const char *health = member_text(status, "health");
    if (!member_flag(status, "running") || g_strcmp0(health, "error") == 0)
        return "ERROR";
    return g_strcmp0(health, "ok") == 0 ? "OK" : "WARNING";
}

void report_summary(const json_t *status)
{
    int counts[STATE_COUNT] = { 0 };
    int64_t pending = 0, lag = 0;
    const json_t *entities = json_object_get(status, "entities");
    for (size_t i = 0; i < json_array_size(entities); i++) {
        const json_t *entity = json_array_get(entities, i);
        counts[text_choice(states, member_text(entity, "state"), STATE_COUNT - 1)]++;
        pending += member_int(entity, "pending", 0);
        lag = MAX(lag, (int64_t)json_number_value(json_object_get(entity, "lag_seconds")));
    }

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "CTSYNC %s - %s: %s", verdict(status), member_text(status, "pipeline"),
                    describe_phase(status));
    for (int i = 0; i < STATE_COUNT; i++)
        if (counts[i])
            g_string_append_printf(line, ", %s: %d", state_label(i), counts[i]);
    g_strdelimit(line->str, "|\n", ' '); /* a plugin's data begins at the first bar */
    if (json_array_size(entities) > 0) {
        g_string_append(line, " |");
        for (int i = 0; i < STATE_COUNT; i++)
            g_string_append_printf(line, " %s=%d", states[i], counts[i]);
        if (member_int(status, "pid", 0)) /* saved state knows neither */
            g_string_append_printf(line, " pending=%" PRId64 " lag=%" PRId64 "s", pending, lag);
    }
    print_line(stdout, "%s", line->str);
}

static char *describe_state(const json_t *entity)
{
    const char *label = state_label(text_choice(states, member_text(entity, "state"), STATE_COUNT - 1));
    const json_t *copy = json_object_get(entity, "copy");
    int64_t total = member_int(copy, "total", 0);
    if (total <= 0)
        return g_strdup(label);
    return g_strdup_printf("%s %d%%", label, (int)MIN(member_int(copy, "done", 0) * 100 / total, 99));
}

static char *describe_lag(const json_t *entity)
{
    int64_t seconds = member_int(entity, "lag_seconds", -1);
    g_autofree char *lag = seconds >= 0 ? text_duration(seconds) : NULL;
    return lag ? g_strconcat(member_flag(entity, "lag_estimated") ? "~" : "", lag, NULL) : NULL;
}

void report_entities(const json_t *status)
{
    static const char *const headings[] = { N_("ENTITY"),  N_("STATE"),  N_("PENDING"), N_("LAG"),
                                            N_("EXPIRES"), N_("EVENTS"), N_("VERSION") };
    const json_t *entities = json_object_get(status, "entities");
    if (json_array_size(entities) == 0)
        return;
    Grid *grid = grid_new("llrrrrr");
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        grid_add(grid, _(headings[i]));
    for (size_t i = 0; i < json_array_size(entities); i++) {
        const json_t *entity = json_array_get(entities, i);
        int64_t version = member_int(entity, "version", -1);
        grid_add(grid, member_text(entity, "name"));
        grid_take(grid, describe_state(entity));
        grid_add_count(grid, entity, "pending");
        grid_take(grid, describe_lag(entity));
        grid_add_duration(grid, entity, "expires_seconds");
        grid_add_count(grid, entity, "events");
        grid_take(grid, version >= 0 ? g_strdup_printf("%" PRId64, version) : NULL);
    }
    grid_print(grid);
}

static void report_finding(FILE *stream, const Config *config, const json_t *json, const char *entity,
                           Severity least)
{
    g_autoptr(Finding) finding = finding_from_json(json);
    if (!finding || finding->severity < least)
        return;
    fputc('\n', stream);
    print_finding(stream, config, entity ? finding_entity(finding, entity) : finding);
}

void report_findings(FILE *stream, const Config *config, const json_t *status, Severity least)
{
    const json_t *findings = json_object_get(status, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        report_finding(stream, config, json_array_get(findings, i), NULL, least);

    const json_t *entities = json_object_get(status, "entities");
    for (size_t i = 0; i < json_array_size(entities); i++) {
        const json_t *entity = json_array_get(entities, i), *warnings = json_object_get(entity, "warnings");
        const char *name = member_text(entity, "name");
        report_finding(stream, config, json_object_get(entity, "finding"), name, least);
        for (size_t w = 0; w < json_array_size(warnings); w++)
            report_finding(stream, config, json_array_get(warnings, w), name, least);
    }
}
