#include "ui/dashboard/actions.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/wording.h"
#include "ui/widgets/app.h"
#include "ui/widgets/dialog.h"

#include <glib/gi18n.h>

json_t *command_for(const char *name, const json_t *entities)
{
    g_autoptr(json_t) names = json_array();
    for (size_t i = 0; i < json_array_size(entities); i++)
        json_array_append(names, json_object_get(json_array_get(entities, i), "name"));
    return session_command(name, names);
}

static bool went_through(const json_t *result, const Finding *why)
{
    const json_t *refused = json_object_get(result, "refused");
    size_t count = json_array_size(refused);
    g_autoptr(Finding) first = finding_from_json(json_array_get(refused, 0));
    if (why || count == 1) {
        finding_open(_("That did not work"), why ? why : first);
    } else if (count > 0) {
        g_autofree char *title =
            g_strdup_printf(ngettext("%zu entity was refused", "%zu entities were refused", count), count);
        Dialog *dialog = dialog_open(title, NULL, NULL);
        for (size_t i = 0; i < count; i++)
            doc_text(dialog->doc, ROLE_PLAIN, member_text(json_array_get(refused, i), "cause"));
        doc_blank(dialog->doc);
        doc_text(dialog->doc, ROLE_STRONG, first->advice);
        form_button(dialog->form, _("Close"), app_close);
    }
    return !why && count == 0;
}

static size_t entity_count(const json_t *result)
{
    return json_array_size(json_object_get(result, "entities"));
}

static void tell(const json_t *result, const Finding *why, const char *named, const char *counted)
{
    g_autofree char *sentence = entities_text(json_object_get(result, "entities"), named, counted);
    if (went_through(result, why))
        app_say(ROLE_OK, "%s", sentence);
}

static void on_started(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    tell(result, why, _("Started %s."),
         ngettext("Started %zu entity.", "Started %zu entities.", entity_count(result)));
}

static void on_paused(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    tell(result, why, _("Put %s on Hold."),
         ngettext("Put %zu entity on Hold.", "Put %zu entities on Hold.", entity_count(result)));
}

static void on_speed_set(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    tell(result, why, _("Changed the speed of %s."),
         ngettext("Changed the speed of %zu entity.", "Changed the speed of %zu entities.",
                  entity_count(result)));
}

static void on_rechecked(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    tell(result, why, _("Rechecked %s."),
         ngettext("Rechecked %zu entity.", "Rechecked %zu entities.", entity_count(result)));
}

static void on_resynced(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    if (went_through(result, why))
        app_say(ROLE_OK, "%s",
                member_is(result, "action", "deleted")
                    ? _("The source has no such row, so the target has none now.")
                    : _("The row was written again."));
}

static void on_suspended(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    if (went_through(result, why))
        app_say(ROLE_OK, _("Everything is paused, and the source is disconnected. Press u to resume."));
}

static void on_resumed(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    if (went_through(result, why))
        app_say(ROLE_OK, _("Replication goes on."));
}

static void on_reloaded(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    if (went_through(result, why))
        app_say(ROLE_OK, _("The pipeline has reloaded the file."));
}

static void on_caught_up(void *owner G_GNUC_UNUSED, json_t *result, const Finding *why)
{
    g_autofree char *version = member_count(result, "version");
    if (went_through(result, why))
        app_say(ROLE_OK, _("Everything up to version %s is applied."), version);
}

/* Without a label, because Esc could not take such an order back. */
static void give(void *owner, json_t *command, Answer answer)
{
    app_say(ROLE_PLAIN, _("Asking the pipeline..."));
    session_call((Caller){ .owner = owner, .answer = answer }, command);
}

static void await(void *owner, const char *label, json_t *command, Answer answer)
{
    session_call((Caller){ .owner = owner, .label = label, .answer = answer }, command);
}

void order_start(void *owner, const json_t *entities, const char *from, const char *existing, json_t *speed)
{
    json_t *command = command_for("start", entities);
    json_object_update_new(command,
                           json_pack("{ss* ss* so*}", "from", from, "existing", existing, "speed", speed));
    give(owner, command, on_started);
}

void order_pause(void *owner, const json_t *entities)
{
    give(owner, command_for("pause", entities), on_paused);
}

void order_speed(void *owner, const json_t *entities, json_t *speed)
{
    json_t *command = command_for("speed", entities);
    json_object_set_new(command, "speed", speed);
    give(owner, command, on_speed_set);
}

void order_recheck(void *owner, const json_t *entities)
{
    await(owner, _("Looking again"), command_for("recheck", entities), on_rechecked);
}

void order_resync(void *owner, json_t *command)
{
    await(owner, _("Sending the row again"), command, on_resynced);
}

void order_suspend(void *owner)
{
    give(owner, session_command("suspend", NULL), on_suspended);
}

void order_resume(void *owner)
{
    give(owner, session_command("resume", NULL), on_resumed);
}

void order_reload(void *owner)
{
    give(owner, session_command("reload", NULL), on_reloaded);
}

void order_wait(void *owner)
{
    await(owner, _("Waiting until all that is committed has been applied"), session_command("wait", NULL),
          on_caught_up);
}

bool can_resume(void *owner G_GNUC_UNUSED)
{
    return member_is(session_status(), "phase", "suspended");
}

bool can_suspend(void *owner)
{
    return session_running() && !can_resume(owner);
}
