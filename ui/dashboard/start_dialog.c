#include "ui/dashboard/start_dialog.h"

#include "common/text.h"
#include "target/mysql/ddl.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/actions.h"
#include "ui/dashboard/speed.h"
#include "ui/dashboard/wording.h"
#include "ui/widgets/app.h"
#include "ui/widgets/dialog.h"

#include <glib/gi18n.h>

enum { FROM_COPY, FROM_STOPPED, FROM_NOW };
enum { KEEP_AND_MERGE, MIRROR, EMPTY_FIRST };

const char *const from_words[] = { "copy", "stopped", "now", NULL };
const char *const existing_words[] = { "merge", "mirror", "empty", NULL };

typedef struct {
    void *owner;
    json_t *entities;
    size_t count, resumable, lost;
    json_t *first_speed; /* what the fields held at first */
    FormField *from, *existing, *existing_gap, *statement, *name, *name_gap;
    SpeedFields speed;
} Start;

static void start_free(void *data)
{
    Start *start = data;
    json_decref(start->entities);
    json_decref(start->first_speed);
    g_free(start);
}

/* NULL when any of the entities does not know. */
static char *total_text(const Start *start, const char *key)
{
    int64_t total = 0;
    for (size_t i = 0; i < start->count; i++) {
        int64_t rows = member_int(json_array_get(start->entities, i), key, -1);
        if (rows < 0)
            return NULL;
        total += rows;
    }
    return text_count(total);
}

static char *resume_note(const Start *start)
{
    g_autofree char *pending = total_text(start, "pending");
    if (start->resumable == 0)
        return g_strdup(start->lost ? _("unavailable: the position is lost")
                                    : _("unavailable: never started"));
    if (start->resumable < start->count)
        return g_strdup_printf(_("%zu of %zu; the rest get a full copy"), start->resumable, start->count);
    return pending ? g_strdup_printf(_("pending rows: %s"), pending) : g_strdup(_("applies what is pending"));
}

static void add_from(Start *start, Form *form)
{
    g_autofree char *rows = total_text(start, "source_rows");
    g_autofree char *copy = rows ? g_strdup_printf(_("~%s rows, then follow changes"), rows)
                                 : g_strdup(_("every row, then follow changes"));
    g_autofree char *resume = resume_note(start);
    start->from = form_choice(form, _("Start from"));
    field_add_option(start->from, _("Full copy"), copy);
    field_add_option(start->from, _("Where it stopped"), NULL);
    field_set_option(start->from, FROM_STOPPED, resume, start->resumable > 0);
    field_add_option(start->from, C_("start from", "Now"), _("new changes only; older rows skipped"));
    form_note(form, NULL, ROLE_PLAIN, "");
}

static void add_existing(Start *start, Form *form)
{
    start->existing = form_choice(form, _("Data in target"));
    field_add_option(start->existing, _("Keep and merge"),
                     start->lost ? _("rows deleted in the gap STAY")
                                 : _("same key overwritten, others stay"));
    field_add_option(start->existing, _("Mirror"), NULL);
    field_add_option(start->existing, _("Empty it first"), NULL);
    start->existing_gap = form_note(form, NULL, ROLE_PLAIN, "");
}

/* What must be typed before rows are thrown away. */
static const char *name_to_type(const Start *start)
{
    const char *table = member_text(json_array_get(start->entities, 0), "target");
    return start->count == 1 && table ? table : session_config()->target.database;
}

static void add_confirmation(Start *start, Form *form)
{
    const Endpoint *target = &session_config()->target;
    const char *table = member_text(json_array_get(start->entities, 0), "target");
    g_autofree char *server = server_text(FIX_ON_TARGET);
    g_autofree char *sql = ddl_empty_table(target->database, table ? table : "");
    g_autofree char *text = start->count == 1
                                ? g_strdup_printf(_("Will run on %s:\n%s"), server, sql)
                                : g_strdup_printf(_("Will run on %s, for each of the %zu tables:\n%s"),
                                                  server, start->count, sql);
    g_autofree char *hint = g_strdup_printf(_("type %s"), name_to_type(start));
    start->statement = form_note(form, NULL, ROLE_WARNING, text);
    start->name = form_text(form, _("To confirm"), NULL, 20);
    field_set_hint(start->name, hint);
    start->name_gap = form_note(form, NULL, ROLE_PLAIN, "");
}

static bool only_resumes(const Start *start)
{
    return field_value(start->from) == FROM_STOPPED && start->resumable == start->count;
}

static bool empties(const Start *start)
{
    return !only_resumes(start) && field_value(start->existing) == EMPTY_FIRST;
}

static void on_change(void *self)
{
    Start *start = ((Dialog *)self)->data;
    int from = field_value(start->from);
    bool can_mirror = from != FROM_NOW, can_empty = from == FROM_COPY;
    g_autofree char *rows = total_text(start, "target_rows");
    g_autofree char *loss = rows && *rows != '0' ? g_strdup_printf(_("DELETES every row, ~%s"), rows)
                                                 : g_strdup(_("DELETES every row"));
    field_set_option(start->existing, MIRROR,
                     can_mirror ? _("writes differences, deletes extras")
                                : _("unavailable: needs a full copy"),
                     can_mirror);
    field_set_option(start->existing, EMPTY_FIRST, can_empty ? loss : _("unavailable: needs a full copy"),
                     can_empty);
    if ((field_value(start->existing) == MIRROR && !can_mirror) || (empties(start) && !can_empty))
        field_set_value(start->existing, KEEP_AND_MERGE);
    field_show(start->existing, !only_resumes(start));
    field_show(start->existing_gap, !only_resumes(start));
    field_show(start->statement, empties(start));
    field_show(start->name, empties(start));
    field_show(start->name_gap, empties(start));
    speed_fields_update(&start->speed);
}

static void on_start(void *self)
{
    Dialog *dialog = self;
    Start *start = dialog->data;
    if (empties(start) && !g_str_equal(field_text(start->name), name_to_type(start))) {
        form_focus(dialog->form, start->name);
        app_say(ROLE_WARNING, _("Type %s to confirm that the rows are to be deleted."), name_to_type(start));
        return;
    }
    g_autoptr(json_t) speed = speed_fields_read(&start->speed, dialog->form);
    if (!speed)
        return;
    app_close(dialog);
    int from = field_value(start->from);
    g_autoptr(json_t) resuming = json_array();
    g_autoptr(json_t) beginning = json_array();
    for (size_t i = 0; i < start->count; i++) {
        json_t *entity = json_array_get(start->entities, i);
        json_array_append(from == FROM_STOPPED && member_flag(entity, "can_resume") ? resuming : beginning,
                          entity);
    }
    json_t *new_speed = json_equal(speed, start->first_speed) ? NULL : speed;
    if (json_array_size(resuming))
        order_start(start->owner, resuming, from_words[FROM_STOPPED], NULL, json_incref(new_speed));
    if (json_array_size(beginning))
        order_start(start->owner, beginning, from_words[from == FROM_NOW ? FROM_NOW : FROM_COPY],
                    existing_words[field_value(start->existing)], json_incref(new_speed));
}

void start_dialog_open(void *owner, json_t *entities, const char *from, const char *existing)
{
    Start *start = g_new0(Start, 1);
    start->owner = owner;
    start->entities = json_incref(entities);
    start->count = json_array_size(entities);
    for (size_t i = 0; i < start->count; i++) {
        const json_t *entity = json_array_get(entities, i);
        start->lost += entity_lost_position(entity);
        start->resumable += member_flag(entity, "can_resume");
    }
    g_autofree char *title = entities_text(entities, _("Start %s"),
                                           ngettext("Start %zu entity", "Start %zu entities", start->count));
    Dialog *dialog = dialog_open(title, start, start_free);
    Form *form = dialog->form;
    add_from(start, form);
    add_existing(start, form);
    add_confirmation(start, form);
    speed_fields_add(&start->speed, form, json_object_get(json_array_get(entities, 0), "speed"));
    start->first_speed = speed_fields_read(&start->speed, form);
    form_note(form, NULL, ROLE_PLAIN, "");
    form_button(form, _("Start"), on_start);
    form_button(form, _("Cancel"), dialog_cancel);
    form_on_change(form, on_change);
    form_on_submit(form, on_start);

    int chosen = text_choice(from_words, from, FROM_STOPPED);
    field_set_value(start->from, chosen == FROM_STOPPED && !start->resumable ? FROM_COPY : chosen);
    field_set_value(start->existing,
                    text_choice(existing_words, existing,
                                start->lost || start->resumable == start->count ? MIRROR : KEEP_AND_MERGE));
    on_change(dialog);
    if (empties(start))
        form_focus(form, start->name);
}
