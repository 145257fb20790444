#include "ui/dashboard/wording.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"

#include <glib/gi18n.h>
#include <math.h>

double member_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static char *format_member(const json_t *object, const char *key, char *(*format)(int64_t))
{
    return json_is_number(json_object_get(object, key)) ? format(llround(member_real(object, key)))
                                                        : g_strdup("-");
}

char *member_count(const json_t *object, const char *key)
{
    return format_member(object, key, text_count);
}

char *member_duration(const json_t *object, const char *key)
{
    return format_member(object, key, text_duration);
}

char *clock_text(int64_t unix_time)
{
    g_autoptr(GDateTime) then = g_date_time_new_from_unix_local(unix_time);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    if (!then || unix_time == UNKNOWN)
        return g_strdup("-");
    bool today = g_date_time_get_year(then) == g_date_time_get_year(now) &&
                 g_date_time_get_day_of_year(then) == g_date_time_get_day_of_year(now);
    return g_date_time_format(then, today ? "%T" : "%m-%d %R");
}

char *member_clock(const json_t *object, const char *key)
{
    return format_member(object, key, clock_text);
}

char *member_list(const json_t *object, const char *key)
{
    const json_t *words = json_object_get(object, key);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(words); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", json_string_value(json_array_get(words, i)));
    return g_string_free(list, FALSE);
}

GPtrArray *member_findings(const json_t *report)
{
    const json_t *list = json_object_get(report, "findings");
    GPtrArray *findings = findings_new();
    for (size_t i = 0; i < json_array_size(list); i++) {
        Finding *finding = finding_from_json(json_array_get(list, i));
        if (finding)
            g_ptr_array_add(findings, finding);
    }
    return findings;
}

char *position_text(Position position)
{
    int64_t number = position_number(position);
    return number == UNKNOWN && position_known(position) ? g_strdup(position.text) : count_label(number);
}

char *on_one_line(const char *text)
{
    GString *line = g_string_new(NULL);
    for (const char *at = text; at && *at; at++)
        if (!g_ascii_isspace(*at) || !g_ascii_isspace(at[1]))
            g_string_append_c(line, g_ascii_isspace(*at) ? ' ' : *at);
    return g_string_free(line, FALSE);
}

char *servers_text(const Config *config)
{
    g_autofree char *source = endpoint_label(&config->source);
    g_autofree char *target = endpoint_label(&config->target);
    return g_strdup_printf("%s -> %s", source, target);
}

char *server_text(FixKind side)
{
    const ServerStatus *server = side == FIX_ON_SOURCE ? link_status()->source : link_status()->target;
    return g_strdup(server->label);
}

char *health_text(const PipelineStatus *status)
{
    const Finding *first = status_first_finding(status);
    if (finding_is(first, FINDING_OTHER_FILE))
        return g_strdup(_("Another file runs"));
    if (finding_is(first, FINDING_FILE_EDITED) && status->health == HEALTH_WARNING)
        return g_strdup(_("Needs a reload"));
    unsigned errors = 0, warnings = 0, held = 0;
    for (guint i = 0; i < status->entities->len; i++) {
        const EntityStatus *entity = status->entities->pdata[i];
        Role attention = entity_attention(entity);
        errors += attention == ROLE_ERROR;
        warnings += attention == ROLE_WARNING;
        held += entity->state == STATE_HOLD;
    }
    bool idle = held > 0 && held == status->entities->len && status->phase == PHASE_REPLICATING;
    const char *phase = idle ? _("All on Hold") : phase_label(status->phase);
    if (!errors && !warnings)
        return g_strdup(phase);
    g_autofree char *tally = errors
                                 ? g_strdup_printf(ngettext("%u error", "%u errors", errors), errors)
                                 : g_strdup_printf(ngettext("%u warning", "%u warnings", warnings), warnings);
    return g_strjoin(", ", phase, tally, NULL);
}

Role health_role(const PipelineStatus *status)
{
    if (status->health == HEALTH_ERROR)
        return ROLE_ERROR;
    return status->health == HEALTH_OK && status->phase == PHASE_REPLICATING ? ROLE_OK : ROLE_WARNING;
}

void draw_pipeline_header(Rect line)
{
    const PipelineStatus *status = link_status();
    g_autofree char *servers = g_strdup_printf("%s -> %s", status->source->label, status->target->label);
    g_autofree char *health =
        status->as_of || !link_running() ? health_text(status) : g_strdup(phase_label(PHASE_CONNECTING));
    if (link_silence())
        draw_header(line, ROLE_ERROR, _("No answer"), servers);
    else
        draw_header(line, health_role(status), health, servers);
}

const char *entity_name(const void *entity)
{
    return ((const EntityStatus *)entity)->name;
}

Role entity_attention(const void *row)
{
    const EntityStatus *entity = row;
    if (entity->state == STATE_ERROR)
        return ROLE_ERROR;
    for (guint i = 0; i < entity->warnings->len; i++)
        if (((const Finding *)entity->warnings->pdata[i])->severity != SEVERITY_TIP)
            return ROLE_WARNING;
    return ROLE_PLAIN;
}

const char *activity_text(const EntityStatus *entity)
{
    bool started = entity->activity != ACTIVITY_NEW;
    if (entity->finding)
        return entity->finding->id;
    if (started && entity->state == STATE_HOLD)
        return _("paused");
    return activity_label(started && link_status()->phase != PHASE_REPLICATING ? ACTIVITY_WAITING
                                                                               : entity->activity);
}

bool entity_lost_position(const EntityStatus *entity)
{
    /* On Hold, what stopped it is the first of its warnings. */
    return (entity->finding && entity->finding->remedy == REMEDY_COPY) ||
           (entity->state == STATE_HOLD && !entity->can_resume && entity->activity != ACTIVITY_NEW);
}

char *expiry_text(const EntityStatus *entity)
{
    if (entity_lost_position(entity))
        return g_strdup(C_("position", "lost"));
    if (entity->expires_seconds <= 0)
        return duration_label(entity->expires_seconds);
    /* One less, or an entity that is up to date would flip between the whole retention and a little under it.
     */
    g_autofree char *left = text_duration(entity->expires_seconds - 1);
    return g_strconcat(">", left, NULL);
}

char *rate_text(int64_t rows_per_second)
{
    g_autofree char *count = text_count(rows_per_second);
    return g_strdup_printf(_("%s rows/s"), count);
}

char *entities_text(size_t count, const char *first, const char *named, const char *counted)
{
    return count == 1 ? g_strdup_printf(named, first) : g_strdup_printf(counted, count);
}
