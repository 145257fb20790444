/* Step 4: the pipeline's own login on the source, its grants, and the proof that they suffice. */
#include "checks/fixes.h"
#include "common/text.h"
#include "source/sqlserver/database.h"
#include "source/sqlserver/setup/setup.h"
#include "ui/wizard/questions.h"
#include "ui/wizard/review.h"

#include <glib/gi18n.h>
#include <string.h>

static bool read_choices(Questions *login)
{
    Draft *draft = &login->page.wizard->draft;
    char *user = field_trimmed(login->user);
    if (user)
        text_replace(&draft->config->source.user, user);
    draft->password_policy = field_value(login->policy);
    draft->config->grant_per_schema = field_value(login->scope);
    return true;
}

static void on_continue(void *self)
{
    Questions *login = self;
    const Draft *draft = &login->page.wizard->draft;
    g_autofree char *user = field_trimmed(login->user);
    if (!user && draft->config->source.user) {
        questions_refuse(login, login->user, _("Give the login a name."));
    } else if (user && draft->source_admin.user && g_ascii_strcasecmp(draft->source_admin.user, user) == 0 &&
               g_strcmp0(user, draft->original->source.user) != 0) {
        questions_refuse(login, login->user,
                         _("That is the administrator, whose password is never stored. Name another login."));
    } else if (user && strchr(user, '\\') && field_value(login->password_origin) == PASSWORD_GENERATE) {
        questions_refuse(login, login->password_origin,
                         _("A domain account has its password already. Choose Type, and give it."));
    } else if (read_choices(login) && (!user || password_fields_read(login))) { /* no user means Kerberos */
        wizard_next(login->page.wizard, OUTCOME_NONE);
    }
}

void login_open(Wizard *wizard)
{
    Questions *login = questions_open(wizard, _("a login for ctsync"), false, on_continue);
    login->keep = read_choices;
    Form *form = login->page.form;
    form_note(form, NULL, ROLE_PLAIN,
              _("The pipeline reads with a login of its own, which may read the tables and their changes, "
                "and write nothing. To reuse a login, give its name and type its password."));
    form_note(form, NULL, ROLE_PLAIN, "");
    login->user = form_text(form, _("Login"), login->endpoint->user, 32);
    password_fields_add(login);
    login->policy =
        form_checkbox(form, _("Policy"), _("Check a new password against it"), wizard->draft.password_policy);
    login->scope = form_choice(form, _("Grant on"));
    field_add_option(login->scope, _("Tables"), _("just the chosen ones"));
    field_add_option(login->scope, _("Schemas"), _("all their tables, later ones too"));
    field_set_value(login->scope, wizard->draft.config->grant_per_schema);
    form_note(form, NULL, ROLE_PLAIN, "");
    form_button(form, _("Continue"), on_continue);
    questions_update(login);
}

static GPtrArray *check(StepTask *task)
{
    Source *source = task->source;
    const Config *config = task->draft.config;
    g_autoptr(Config) named = config_copy(config);
    if (!named->source.user && source && !task->draft.source_admin.user)
        named->source.user = source_user_name(source, NULL, NULL);
    if (!named->source.user)
        return findings_new(); /* only the pipeline's ticket could tell whom to grant to */
    GPtrArray *findings =
        check_login(source, named, task->result, task->draft.password_policy, &task->failure);
    if (!findings || !config->source.user)
        return findings;
    if (findings_count_steps(findings) == 0) {
        GPtrArray *proof = prove_login(config, task->result, task->cancel);
        if (finding_is(proof->pdata[0], FINDING_SOURCE_LOGIN_FAILED))
            finding_advice(proof->pdata[0],
                           _("A login that exists keeps its password. Go back and type that one, or "
                             "choose another name."));
        g_ptr_array_extend_and_steal(findings, proof);
        return findings;
    }
    /* A login with few rights cannot see what a script has made, so there the proof alone decides. */
    DatabaseState state;
    if (source && source_read_database(source, &state, NULL) && !state.sees_everything) {
        g_autoptr(GPtrArray) proof = prove_login(config, task->result, task->cancel);
        if (!first_error(proof)) {
            g_ptr_array_unref(findings);
            return g_steal_pointer(&proof);
        }
    }
    if (plan_creates_login(findings))
        note_password_file(findings, &config->source);
    plan_prove_login(&(FixRun){ .source = source, .config = config, .cancel = task->cancel }, findings);
    return findings;
}

void grants_open(Wizard *wizard)
{
    static const ReviewKind kind = {
        .subject = N_("grant, and prove it"),
        .intro = N_("Once the rights are in place, ctsync signs in as its login and reads each table and its "
                    "changes."),
        .script_name = "ctsync-4-login.sql",
        .fix_kind = FIX_ON_SOURCE,
        .check = check,
    };
    review_open(wizard, &kind);
}
