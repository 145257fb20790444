#include "cli/output/report.h"

#include "cli/output/grid.h"
#include "protocol/labels.h"

#include <glib/gi18n.h>
#include <inttypes.h>

/* It stands inside a line, so it has no capital. */
static void append_phase(GString *line, const PipelineStatus *status)
{
    const char *label = status->running == UNKNOWN
                            ? _("state unknown")
                            : phase_label(status->running ? status->phase : PHASE_STOPPED);
    g_string_append_unichar(line, g_unichar_tolower(g_utf8_get_char(label)));
    g_string_append(line, g_utf8_next_char(label));
}

void report_summary(const PipelineStatus *status)
{
    static const char *const verdicts[] = { "OK", "WARNING", "ERROR" };
    static const EntityState states[] = { STATE_ACTIVE, STATE_COPYING, STATE_HOLD, STATE_ERROR };
    int counts[G_N_ELEMENTS(states)] = { 0 };
    int64_t pending = 0, lag = 0;
    for (guint i = 0; i < status->entities->len; i++) {
        const EntityStatus *entity = status->entities->pdata[i];
        counts[entity->state]++;
        pending += MAX(entity->pending, 0);
        lag = MAX(lag, entity->lag_seconds);
    }

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "CTSYNC %s - %s: ", verdicts[status->running > 0 ? status->health : HEALTH_ERROR],
                    status->pipeline);
    append_phase(line, status);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        if (counts[states[i]])
            g_string_append_printf(line, ", %s: %d", state_label(states[i]), counts[states[i]]);
    g_strdelimit(line->str, "|\n", ' '); /* a plugin's data begins at the first bar */
    if (status->entities->len > 0) {
        g_string_append(line, " |");
        for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
            g_string_append_printf(line, " %s=%d", state_names[states[i]], counts[states[i]]);
        if (status->pid != UNKNOWN) /* saved state knows neither */
            g_string_append_printf(line, " pending=%" PRId64 " lag=%" PRId64 "s", pending, lag);
    }
    print_line(stdout, "%s", line->str);
}

void report_entities(const PipelineStatus *status)
{
    static const char *const headings[] = { N_("ENTITY"),  N_("STATE"),  N_("PENDING"), N_("LAG"),
                                            N_("EXPIRES"), N_("EVENTS"), N_("VERSION") };
    if (status->entities->len == 0)
        return;
    Grid *grid = grid_new("llrrrrr");
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        grid_add(grid, _(headings[i]));
    for (guint i = 0; i < status->entities->len; i++) {
        const EntityStatus *entity = status->entities->pdata[i];
        const char *state = state_label(entity->state);
        int percent = copy_percent(entity->copy);
        grid_add(grid, entity->name);
        grid_take(grid, percent == UNKNOWN ? g_strdup(state) : g_strdup_printf("%s %d%%", state, percent));
        grid_take(grid, count_label(entity->pending));
        grid_take(grid, lag_label(entity));
        grid_take(grid, duration_label(entity->expires_seconds));
        grid_take(grid, count_label(entity->events));
        grid_add(grid, position_known(entity->position) ? entity->position.text : NULL);
    }
    grid_print(grid);
}

void report_findings(FILE *stream, const Config *config, const PipelineStatus *status, Severity least)
{
    g_autoptr(GPtrArray) findings = status_all_findings(status);
    for (guint i = 0; i < findings->len; i++) {
        if (((const Finding *)findings->pdata[i])->severity < least)
            continue;
        print_line(stream, "%s", "");
        print_finding(stream, config, findings->pdata[i]);
    }
}
