#include "ui/dashboard/wording.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"

#include <glib/gi18n.h>
#include <math.h>

typedef struct {
    const char *word, *text;
} Phrase;

static const char *phrase_for(const Phrase *phrases, const char *word)
{
    while (phrases->word && g_strcmp0(phrases->word, word) != 0)
        phrases++;
    return phrases->text ? _(phrases->text) : "-";
}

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

static char *clock_text(int64_t seconds)
{
    g_autoptr(GDateTime) then = g_date_time_new_from_unix_local(seconds);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    if (!then)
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
    const char *key = side == FIX_ON_SOURCE ? "source" : "target";
    const char *label = member_text(json_object_get(session_status(), key), "label");
    if (label)
        return g_strdup(label);
    return endpoint_label(side == FIX_ON_SOURCE ? &session_config()->source : &session_config()->target);
}

static const char *phase_text(const json_t *status)
{
    static const Phrase phases[] = {
        { "connecting", N_("Connecting") }, { "replicating", N_("Replicating") },
        { "retrying", N_("Reconnecting") }, { "standby", N_("Standing by") },
        { "suspended", N_("All paused") },  { NULL, N_("Not running") },
    };
    return phrase_for(phases, member_text(status, "phase"));
}

char *health_text(const json_t *status)
{
    const json_t *first = json_array_get(json_object_get(status, "findings"), 0);
    if (member_is(first, "id", "other-file"))
        return g_strdup(_("Another file runs"));
    if (member_is(first, "id", "file-edited") && member_is(status, "health", "warning"))
        return g_strdup(_("Needs a reload"));
    const json_t *entities = json_object_get(status, "entities");
    unsigned errors = 0, warnings = 0, held = 0;
    for (size_t i = 0; i < json_array_size(entities); i++) {
        Role attention = entity_attention(json_array_get(entities, i));
        errors += attention == ROLE_ERROR;
        warnings += attention == ROLE_WARNING;
        held += member_is(json_array_get(entities, i), "state", "hold");
    }
    bool idle = held > 0 && held == json_array_size(entities) && member_is(status, "phase", "replicating");
    const char *phase = idle ? _("All on Hold") : phase_text(status);
    if (!errors && !warnings)
        return g_strdup(phase);
    g_autofree char *tally = errors
                                 ? g_strdup_printf(ngettext("%u error", "%u errors", errors), errors)
                                 : g_strdup_printf(ngettext("%u warning", "%u warnings", warnings), warnings);
    return g_strjoin(", ", phase, tally, NULL);
}

Role health_role(const json_t *status)
{
    if (member_is(status, "health", "error"))
        return ROLE_ERROR;
    return member_is(status, "health", "ok") && member_is(status, "phase", "replicating") ? ROLE_OK
                                                                                          : ROLE_WARNING;
}

void draw_pipeline_header(Rect line)
{
    const json_t *status = session_status();
    g_autofree char *source = server_text(FIX_ON_SOURCE);
    g_autofree char *target = server_text(FIX_ON_TARGET);
    g_autofree char *servers = g_strdup_printf("%s -> %s", source, target);
    g_autofree char *health = status || !session_running() ? health_text(status) : g_strdup(_("Connecting"));
    if (session_silence())
        draw_header(line, ROLE_ERROR, _("No answer"), servers);
    else
        draw_header(line, health_role(status), health, servers);
}

const char *entity_name(const void *entity)
{
    const char *name = member_text(entity, "name");
    return name ? name : "";
}

Role entity_attention(const void *entity)
{
    if (member_is(entity, "state", "error"))
        return ROLE_ERROR;
    const json_t *warnings = json_object_get(entity, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (!member_is(json_array_get(warnings, i), "severity", "tip"))
            return ROLE_WARNING;
    return ROLE_PLAIN;
}

const char *state_text(const json_t *entity)
{
    static const char *const states[] = { "hold", "copying", "active", "error", NULL };
    static const char *const labels[] = { NC_("state", "Hold"), NC_("state", "Copying"),
                                          NC_("state", "Active"), NC_("state", "Error") };
    int state = text_choice(states, member_text(entity, "state"), -1);
    return state < 0 ? "-" : g_dpgettext2(NULL, "state", labels[state]);
}

const char *activity_text(const json_t *entity)
{
    static const Phrase activities[] = {
        { "idle", N_("up to date") },         { "applying", N_("applying changes") },
        { "catching-up", N_("catching up") }, { "queued", N_("queued") },
        { "copying", N_("copying") },         { "back-filling", N_("filling a column") },
        { "mirroring", N_("mirroring") },     { "indexing", N_("building indexes") },
        { "verifying", N_("verifying") },     { "waiting", N_("waiting") },
        { "new", N_("never started") },       { NULL, NULL },
    };
    if (member_is(entity, "state", "error"))
        return member_text(json_object_get(entity, "finding"), "id");
    if (member_is(entity, "state", "hold") && !member_is(entity, "activity", "new"))
        return _("paused");
    if (!member_is(session_status(), "phase", "replicating") && !member_is(entity, "activity", "new"))
        return _("waiting");
    return phrase_for(activities, member_text(entity, "activity"));
}

char *lag_text(const json_t *entity)
{
    g_autofree char *lag = member_duration(entity, "lag_seconds");
    bool estimate = member_flag(entity, "lag_estimated") && member_real(entity, "lag_seconds") > 0;
    return g_strconcat(estimate ? "~" : "", lag, NULL);
}

bool entity_lost_position(const json_t *entity)
{
    /* On Hold, what stopped it is the first of its warnings. */
    return member_is(json_object_get(entity, "finding"), "remedy", "copy") ||
           (member_is(entity, "state", "hold") && !member_flag(entity, "can_resume") &&
            !member_is(entity, "activity", "new"));
}

char *expiry_text(const json_t *entity)
{
    if (entity_lost_position(entity))
        return g_strdup(C_("position", "lost"));
    int64_t seconds = member_int(entity, "expires_seconds", 0);
    if (seconds <= 0)
        return member_duration(entity, "expires_seconds");
    /* One less, or an entity that is up to date would flip between the whole retention and a little under it.
     */
    g_autofree char *left = text_duration(seconds - 1);
    return g_strconcat(">", left, NULL);
}

char *rate_text(double rows_per_second)
{
    g_autofree char *count = text_count((int64_t)ceil(rows_per_second));
    return g_strdup_printf(_("%s rows/s"), count);
}

char *entities_text(const json_t *entities, const char *named, const char *counted)
{
    size_t count = json_array_size(entities);
    const json_t *first = json_array_get(entities, 0);
    if (count == 1)
        return g_strdup_printf(named, json_is_string(first) ? json_string_value(first) : entity_name(first));
    return g_strdup_printf(counted, count);
}
