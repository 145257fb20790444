#include "ui/dashboard/speed.h"

#include "common/text.h"
#include "protocol/request.h"
#include "ui/dashboard/actions.h"
#include "ui/dashboard/wording.h"
#include "ui/widgets/app.h"
#include "ui/widgets/dialog.h"

#include <glib/gi18n.h>

static const char *const titles[] = { N_("Standard"), N_("Faster"), N_("Custom") };

static SpeedPreset preset_of(const json_t *speed)
{
    return text_choice(speed_names, member_text(speed, "preset"), SPEED_STANDARD);
}

const char *speed_title(const json_t *speed)
{
    return _(titles[preset_of(speed)]);
}

json_t *speed_of_preset(int preset)
{
    return speed_to_json(speed_preset(preset));
}

static FormField *add_number(Form *form, const char *label, int64_t value, const char *hint)
{
    g_autofree char *text = g_strdup_printf("%d", (int)value);
    FormField *field = form_text(form, label, text, 8);
    field_set_hint(field, hint);
    return field;
}

static FormField *add_method(Form *form, const char *label, const char *word, WriteMethod usual)
{
    FormField *choice = form_choice(form, label);
    field_add_option(choice, _("Statements"), NULL);
    field_add_option(choice, _("Bulk load"), NULL);
    field_set_value(choice, text_choice(write_names, word, usual));
    return choice;
}

void speed_fields_add(SpeedFields *fields, Form *form, const json_t *speed)
{
    Speed usual = speed_preset(SPEED_STANDARD);
    fields->preset = form_choice(form, _("Speed"));
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        field_add_option(fields->preset, _(titles[i]), NULL);
    field_set_value(fields->preset, preset_of(speed));
    fields->summary = form_note(form, "", ROLE_DIM, "");
    fields->readers = add_number(form, _("Readers"), member_int(speed, "readers", usual.readers),
                                 _("key ranges read at once"));
    fields->writers = add_number(form, _("Writers"), member_int(speed, "writers", usual.writers),
                                 _("connections to the target"));
    fields->batch_rows =
        add_number(form, _("Batch rows"), member_int(speed, "batch_rows", 0), _("0 sizes batches by bytes"));
    fields->copy_method =
        add_method(form, _("Full copy"), member_text(speed, "copy_method"), usual.copy_method);
    fields->live_method =
        add_method(form, _("Changes"), member_text(speed, "live_method"), usual.live_method);
    fields->drain_first = form_checkbox(form, "", _("Finish this table before others get a turn"),
                                        member_flag(speed, "drain_first"));
    speed_fields_update(fields);
}

void speed_fields_update(SpeedFields *fields)
{
    bool custom = field_value(fields->preset) == SPEED_CUSTOM;
    FormField *details[] = { fields->readers,     fields->writers,     fields->batch_rows,
                             fields->copy_method, fields->live_method, fields->drain_first };
    for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
        field_show(details[i], custom);
    Speed speed = speed_preset(field_value(fields->preset));
    g_autofree char *summary =
        g_strdup_printf(_("%d reading, %d writing; can change while running"), speed.readers, speed.writers);
    field_set_text(fields->summary, summary);
    field_show(fields->summary, !custom);
}

static bool read_number(Form *form, FormField *field, int least, int most, int *number)
{
    g_autofree char *text = g_strstrip(g_strdup(field_text(field)));
    gint64 value = 0;
    if (g_ascii_string_to_signed(text, 10, least, most, &value, NULL)) {
        *number = (int)value;
        return true;
    }
    form_focus(form, field);
    app_say(ROLE_WARNING, _("Type a whole number from %d to %d."), least, most);
    return false;
}

json_t *speed_fields_read(SpeedFields *fields, Form *form)
{
    if (field_value(fields->preset) != SPEED_CUSTOM)
        return speed_of_preset(field_value(fields->preset));
    Speed speed = { .preset = SPEED_CUSTOM,
                    .copy_method = field_value(fields->copy_method),
                    .live_method = field_value(fields->live_method),
                    .drain_first = field_value(fields->drain_first) };
    bool valid = read_number(form, fields->readers, 1, MOST_READERS, &speed.readers) &&
                 read_number(form, fields->writers, 1, MOST_WRITERS, &speed.writers) &&
                 read_number(form, fields->batch_rows, 0, MOST_BATCH_ROWS, &speed.batch_rows);
    return valid ? speed_to_json(speed) : NULL;
}

typedef struct {
    void *owner;
    json_t *entities;
    SpeedFields fields;
} SpeedDialog;

static void speed_dialog_free(void *data)
{
    json_decref(((SpeedDialog *)data)->entities);
    g_free(data);
}

static void on_change(void *self)
{
    SpeedDialog *speed = ((Dialog *)self)->data;
    speed_fields_update(&speed->fields);
}

static void on_set(void *self)
{
    Dialog *dialog = self;
    SpeedDialog *speed = dialog->data;
    json_t *chosen = speed_fields_read(&speed->fields, dialog->form);
    if (!chosen)
        return;
    app_close(dialog);
    order_speed(speed->owner, speed->entities, chosen);
}

void speed_dialog_open(void *owner, json_t *entities)
{
    SpeedDialog *speed = g_new0(SpeedDialog, 1);
    speed->owner = owner;
    speed->entities = json_incref(entities);
    g_autofree char *title =
        entities_text(entities, _("Speed of %s"),
                      ngettext("Speed of %zu entity", "Speed of %zu entities", json_array_size(entities)));
    Dialog *dialog = dialog_open(title, speed, speed_dialog_free);
    doc_text(
        dialog->doc, ROLE_PLAIN,
        _("This applies until the pipeline is restarted or reloaded. To keep it, set speed in the file."));
    speed_fields_add(&speed->fields, dialog->form, json_object_get(json_array_get(entities, 0), "speed"));
    form_note(dialog->form, NULL, ROLE_PLAIN, "");
    form_button(dialog->form, _("Set"), on_set);
    form_button(dialog->form, _("Cancel"), dialog_cancel);
    form_on_change(dialog->form, on_change);
    form_on_submit(dialog->form, on_set);
}
