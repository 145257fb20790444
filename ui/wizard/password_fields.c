/* The password of one of the pipeline's own logins. */
#include "ui/wizard/questions.h"

#include "common/text.h"
#include "source/sqlserver/setup/setup.h"
#include "ui/wizard/storage.h"

#include <glib/gi18n.h>

enum { PASSWORD_KEEP, PASSWORD_GENERATE, PASSWORD_TYPE };

void password_fields_add(PasswordFields *fields, Form *form, Endpoint *endpoint, const char *side)
{
    *fields = (PasswordFields){ .how = form_choice(form, _("Password")), .endpoint = endpoint, .side = side };
    field_add_option(fields->how, C_("password", "Keep"), NULL);
    field_add_option(fields->how, C_("password", "Generate"), NULL);
    field_add_option(fields->how, C_("password", "Type"), NULL);
    field_set_option(fields->how, PASSWORD_KEEP, NULL, endpoint->password);
    field_set_option(fields->how, PASSWORD_GENERATE, NULL, !endpoint->password_env);
    field_set_value(fields->how, endpoint->password       ? PASSWORD_KEEP
                                 : endpoint->password_env ? PASSWORD_TYPE
                                                          : PASSWORD_GENERATE);
    fields->typed = form_password(form, "", NULL);
    fields->note = form_note(form, "", ROLE_DIM, "");
}

static char *whereabouts(const PasswordFields *fields)
{
    const Endpoint *endpoint = fields->endpoint;
    bool kept = field_value(fields->how) == PASSWORD_KEEP;
    if (endpoint->password_env)
        return g_strdup_printf(kept ? _("It comes from $%s.") : _("It is not saved. Put it into $%s."),
                               endpoint->password_env);
    if (!kept)
        return g_strdup(_("It goes into a private file of its own."));
    g_autofree char *name = endpoint->password_file ? g_path_get_basename(endpoint->password_file) : NULL;
    return name ? g_strdup_printf(_("It is in the file %s."), name)
                : g_strdup(_("It is asked for at each start."));
}

void password_fields_update(const PasswordFields *fields)
{
    g_autofree char *note = whereabouts(fields);
    field_set_text(fields->note, note);
    field_show(fields->typed, field_value(fields->how) == PASSWORD_TYPE);
}

bool password_fields_typed(const PasswordFields *fields)
{
    return field_value(fields->how) == PASSWORD_TYPE && *field_text(fields->typed);
}

bool password_fields_generated(const PasswordFields *fields)
{
    return field_value(fields->how) == PASSWORD_GENERATE;
}

bool password_fields_read(PasswordFields *fields, Questions *page)
{
    Endpoint *endpoint = fields->endpoint;
    int how = field_value(fields->how);
    if (how == PASSWORD_KEEP)
        return true;
    if (how == PASSWORD_TYPE && !password_fields_typed(fields))
        return questions_refuse(page, fields->typed, _("Type the password."));
    g_autofree char *password =
        how == PASSWORD_TYPE ? g_strdup(field_text(fields->typed)) : password_generate();
    if (!endpoint->password_env &&
        (!endpoint->password_file || g_strcmp0(password, endpoint->password) != 0)) {
        g_autoptr(GError) error = NULL;
        char *path = password_store(page->wizard->draft.config, fields->side, password, &error);
        if (!path)
            return questions_refuse(page, NULL, error->message);
        text_replace(&endpoint->password_file, path);
        if (how == PASSWORD_TYPE)
            g_ptr_array_add(page->wizard->typed_files, g_strdup(path));
    }
    text_replace(&endpoint->password, g_steal_pointer(&password));
    field_set_option(fields->how, PASSWORD_KEEP, NULL, true);
    if (how == PASSWORD_GENERATE)
        field_set_value(fields->how, PASSWORD_KEEP);
    password_fields_update(fields);
    wizard_remember(page->wizard);
    return true;
}
