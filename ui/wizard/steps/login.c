/* Step 4: the pipeline's own login on the source, its grants, and the proof that they suffice. */
#include "checks/fixes.h"
#include "common/text.h"
#include "source/sqlserver/database.h"
#include "source/sqlserver/setup/context.h"
#include "source/sqlserver/setup/setup.h"
#include "ui/wizard/questions.h"
#include "ui/wizard/review.h"

#include <glib/gi18n.h>
#include <string.h>

typedef struct {
    Questions page;
    FormField *user, *policy, *scope;
    PasswordFields password;
} Login;

static void read_choices(Login *login)
{
    Draft *draft = &login->page.wizard->draft;
    char *user = field_trimmed(login->user);
    if (user)
        text_replace(&draft->config->source.user, user);
    draft->password_policy = field_value(login->policy);
    draft->config->grant_per_schema = field_value(login->scope);
}

static void keep(void *self)
{
    Login *login = self;
    read_choices(login);
    if (password_fields_typed(&login->password))
        password_fields_read(&login->password, &login->page);
}

static bool is_administrator(const Administrator *admin, const char *user)
{
    return admin->user && g_ascii_strcasecmp(admin->user, user) == 0;
}

static void on_continue(void *self)
{
    Login *login = self;
    Wizard *wizard = login->page.wizard;
    g_autofree char *user = field_trimmed(login->user);
    bool by_ticket = !user && !wizard->draft.config->source.user;
    if (!user && !by_ticket) {
        questions_refuse(&login->page, login->user, _("Give the login a name."));
    } else if (user && is_administrator(&wizard->draft.source_admin, user) &&
               g_strcmp0(user, wizard->original->source.user) != 0) {
        questions_refuse(&login->page, login->user,
                         _("That is the administrator, whose password is never stored. Name another login."));
    } else if (user && strchr(user, '\\') && password_fields_generated(&login->password)) {
        questions_refuse(&login->page, login->password.how,
                         _("A domain account has its password already. Choose Type, and give it."));
    } else {
        read_choices(login);
        if (by_ticket || password_fields_read(&login->password, &login->page))
            wizard_next(wizard, OUTCOME_NONE);
    }
}

static void update(void *self)
{
    password_fields_update(&((Login *)self)->password);
}

void login_open(Wizard *wizard)
{
    Login *login = questions_open(sizeof *login, (Questions){ .wizard = wizard,
                                                              .subject = _("a login for ctsync"),
                                                              .update = update,
                                                              .keep = keep,
                                                              .submit = on_continue });
    Form *form = login->page.form;
    Config *config = wizard->draft.config;
    form_note(
        form, NULL, ROLE_PLAIN,
        _("The pipeline reads with a login of its own, which may read the tables and their changes, and "
          "write nothing. To reuse a login, give its name and type its password."));
    form_note(form, NULL, ROLE_PLAIN, "");
    login->user = form_text(form, _("Login"), config->source.user, 32);
    password_fields_add(&login->password, form, &config->source, "source");
    login->policy =
        form_checkbox(form, _("Policy"), _("Check a new password against it"), wizard->draft.password_policy);
    login->scope = form_choice(form, _("Grant on"));
    field_add_option(login->scope, _("Tables"), _("just the chosen ones"));
    field_add_option(login->scope, _("Schemas"), _("all their tables, later ones too"));
    field_set_value(login->scope, config->grant_per_schema);
    form_note(form, NULL, ROLE_PLAIN, "");
    form_button(form, _("Continue"), on_continue);
    update(login);
}

static void add_proof(GPtrArray *findings, const Config *config, const GPtrArray *entities, Cancel *cancel)
{
    GPtrArray *proof = prove_login(config, entities, cancel);
    Finding *first = proof->pdata[0];
    if (finding_is(first, FINDING_SOURCE_LOGIN_FAILED))
        finding_advice(first,
                       _("A login that exists keeps its password. Go back and type that one, or choose "
                         "another name."));
    g_ptr_array_extend_and_steal(findings, proof);
}

static GPtrArray *check(StepTask *task, Source *source, const GPtrArray *entities, Cancel *cancel)
{
    const Config *config = task->draft.config;
    g_autofree char *ticket_user = !config->source.user && source && !task->draft.source_admin.user
                                       ? source_user_name(source, NULL)
                                       : NULL;
    if (!config->source.user && !ticket_user)
        return findings_new(); /* only the pipeline's ticket could tell whom to grant to */
    g_autoptr(Config) named = config_copy(config);
    if (ticket_user)
        named->source.user = g_steal_pointer(&ticket_user);
    GPtrArray *findings = check_login(source, named, entities, task->draft.password_policy, &task->failure);
    if (!findings || !config->source.user)
        return findings;
    if (findings_count_steps(findings) == 0) {
        add_proof(findings, config, entities, cancel);
        return findings;
    }
    /* A login with few rights cannot see what a script has made, so there the proof alone decides. */
    DatabaseState state;
    if (source && source_read_database(source, &state, NULL) && !state.sees_everything) {
        g_autoptr(GPtrArray) proof = prove_login(config, entities, cancel);
        if (!first_error(proof)) {
            g_ptr_array_unref(findings);
            return g_steal_pointer(&proof);
        }
    }
    if (plan_creates_login(findings))
        note_password_file(findings, &config->source);
    plan_prove_login(&(FixRun){ .source = source, .config = config, .cancel = cancel }, findings);
    return findings;
}

static void look(StepTask *task, Job *job)
{
    review_check_source(task, job, check);
}

void grants_open(Wizard *wizard)
{
    static const ReviewKind kind = {
        .subject = N_("grant, and prove it"),
        .intro = N_("Once the rights are in place, ctsync signs in as its login and reads each table and its "
                    "changes."),
        .script_name = "ctsync-4-login.sql",
        .fix_kind = FIX_ON_SOURCE,
        .look = look,
    };
    review_open(wizard, &kind);
}
