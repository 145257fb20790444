#include "service/monitor/alerts.h"

#include "checks/script.h"
#include "common/text.h"

#include <glib/gi18n.h>

static json_t *printable_json(const char *text)
{
    g_autofree char *shown = text ? text_printable(text, false) : NULL;
    return text_to_json(shown);
}

/* An alert command decodes the JSON and passes its texts on, so JSON's own escapes would not be enough. */
static json_t *printable_finding(const json_t *json)
{
    g_autoptr(Finding) finding = finding_from_json(json);
    if (!finding)
        return json_null();
    if (finding->fix)
        text_replace(&finding->fix, fix_printable(finding->fix_kind, finding->fix));
    if (finding->undo)
        text_replace(&finding->undo, fix_printable(finding->fix_kind, finding->undo));
    char **texts[] = { &finding->entity, &finding->evidence, &finding->advice };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (*texts[i])
            text_replace(texts[i], text_printable(*texts[i], false));
    return finding_to_json(finding);
}

static void note_cause(json_t *causes, const char *event, const char *id, const char *text, json_t *finding,
                       const json_t *entity)
{
    /* One outage shows as several findings in turn: a lost link, a closed port, a database that is starting.
     */
    const char *key = !entity && member_is(finding, "remedy", "reconnect") ? "outage" : id;
    if (!json_object_get(causes, key))
        json_object_set_new(causes, key,
                            json_pack("{ss ss so s[] so}", "event", event, "id", id, "text",
                                      printable_json(text), "entities", "finding",
                                      printable_finding(finding)));
    if (entity)
        json_array_append_new(json_object_get(json_object_get(causes, key), "entities"),
                              printable_json(member_text(entity, "name")));
}

static void note_finding(json_t *causes, json_t *finding, const json_t *entity)
{
    const char *id = member_text(finding, "id"), *cause = member_text(finding, "cause");
    if (member_is(finding, "severity", "error"))
        note_cause(causes, "failure", id, cause, finding, entity);
    else if (g_strcmp0(id, "position-expiring") == 0)
        note_cause(causes, "expiry", id, cause, finding, entity);
}

static void note_findings(json_t *causes, const json_t *findings, const json_t *entity)
{
    for (size_t i = 0; i < json_array_size(findings); i++)
        note_finding(causes, json_array_get(findings, i), entity);
}

static void note_entities(json_t *causes, const json_t *entities, int lag_seconds)
{
    g_autofree char *limit = text_duration(lag_seconds);
    g_autofree char *late = g_strdup_printf(_("Replication is more than %s behind."), limit);
    for (size_t i = 0; i < json_array_size(entities); i++) {
        const json_t *entity = json_array_get(entities, i);
        note_finding(causes, json_object_get(entity, "finding"), entity);
        note_findings(causes, json_object_get(entity, "warnings"), entity);
        /* In the other states lag is expected, or has its own alert. */
        if (lag_seconds > 0 && member_is(entity, "state", "active") &&
            json_number_value(json_object_get(entity, "lag_seconds")) > lag_seconds)
            note_cause(causes, "lag", "lag", late, NULL, entity);
    }
}

static json_t *add_alert(json_t *alerts, const json_t *cause, const json_t *status)
{
    json_t *alert = json_deep_copy(cause);
    json_object_set_new(alert, "pipeline", printable_json(member_text(status, "pipeline")));
    json_object_set_new(alert, "time", json_integer(g_get_real_time() / G_USEC_PER_SEC));
    json_array_append_new(alerts, alert);
    return alert;
}

static void add_recovery(json_t *alerts, const json_t *cause, const json_t *status)
{
    g_autofree char *text = g_strdup_printf(_("Resolved: %s"), member_text(cause, "text"));
    json_t *alert = add_alert(alerts, cause, status);
    json_object_set_new(alert, "event", json_string("recovery"));
    json_object_set_new(alert, "text", text_to_json(text));
}

json_t *alerts_review(json_t *open, const json_t *status, int lag_seconds)
{
    const char *phase = member_text(status, "phase");
    bool standby = g_strcmp0(phase, "standby") == 0; /* the writer reports on the entities */
    g_autoptr(json_t) causes = json_object();
    note_findings(causes, json_object_get(status, "findings"), NULL);
    if (!standby)
        note_entities(causes, json_object_get(status, "entities"), lag_seconds);

    json_t *alerts = json_array(), *cause;
    const char *id;
    json_object_foreach(causes, id, cause) {
        if (!json_object_get(open, id))
            add_alert(alerts, cause, status);
        else if (!member_is(json_object_get(open, id), "id", member_text(cause, "id")))
            continue; /* the recovery names what the failure did */
        json_object_set(open, id, cause);
    }

    /* Without both servers a cause may be out of sight and yet not over. */
    if (!standby && g_strcmp0(phase, "replicating") != 0)
        return alerts;
    g_autoptr(json_t) reported = json_copy(open);
    json_object_foreach(reported, id, cause) {
        if (json_object_get(causes, id) ||
            (standby && json_array_size(json_object_get(cause, "entities")) > 0))
            continue;
        add_recovery(alerts, cause, status);
        json_object_del(open, id);
    }
    return alerts;
}
