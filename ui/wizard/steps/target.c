/* Step 5: the target, its database and the pipeline's user there. */
#include "checks/fixes.h"
#include "common/text.h"
#include "source/sqlserver/setup/context.h"
#include "source/sqlserver/setup/setup.h"
#include "ui/wizard/questions.h"
#include "ui/wizard/review.h"

#include <glib/gi18n.h>

typedef struct {
    Questions page;
    ServerFields server;
    FormField *database, *admin, *admin_password, *user;
    PasswordFields password;
} TargetPage;

static bool read_name(TargetPage *self, FormField *field, char **into, const char *refusal)
{
    char *name = field_trimmed(field);
    if (!name)
        return questions_refuse(&self->page, field, refusal);
    text_replace(into, name);
    return true;
}

static bool read_form(TargetPage *self)
{
    Wizard *wizard = self->page.wizard;
    Endpoint *target = &wizard->draft.config->target;
    g_autofree char *admin = field_trimmed(self->admin), *user = field_trimmed(self->user);
    administrator_set(&wizard->draft.target_admin, admin, field_text(self->admin_password));
    if (admin && g_strcmp0(admin, user) == 0 && g_strcmp0(user, wizard->original->target.user) != 0)
        return questions_refuse(
            &self->page, self->user,
            _("That is the administrator, whose password is never stored. Name another login."));
    return server_fields_read(&self->server, &self->page, target) &&
           read_name(self, self->database, &target->database, _("Give the database a name.")) &&
           read_name(self, self->user, &target->user, _("Give the user a name."));
}

static void keep(void *data)
{
    TargetPage *self = data;
    if (read_form(self) && password_fields_typed(&self->password))
        password_fields_read(&self->password, &self->page);
}

static void try_target(StepTask *task, Job *job)
{
    g_autoptr(Target) target = NULL;
    draft_open_target(&task->draft, job_cancellation(job), &target, &task->failure);
}

static void on_tried(void *data, StepTask *task)
{
    TargetPage *self = data;
    if (task->failure)
        server_fields_explain(&self->server, &self->page, task->failure);
    else if (app_is_top(self))
        wizard_next(self->page.wizard, OUTCOME_NONE);
    if (finding_is(task->failure, FINDING_TARGET_LOGIN_FAILED)) {
        field_set_text(self->admin_password, "");
        form_focus(self->page.form, self->admin_password);
    }
}

static void on_continue(void *data)
{
    TargetPage *self = data;
    if (read_form(self) && password_fields_read(&self->password, &self->page))
        step_task_start(self->page.wizard, self, _("Connecting to the target..."),
                        (StepTask){ .work = try_target, .done = on_tried });
}

static void on_skip(void *data)
{
    TargetPage *self = data;
    if (read_form(self) && password_fields_read(&self->password, &self->page))
        wizard_next(self->page.wizard, OUTCOME_NONE);
}

static void update(void *data)
{
    TargetPage *self = data;
    server_fields_update(&self->server);
    password_fields_update(&self->password);
}

void target_open(Wizard *wizard)
{
    TargetPage *self = questions_open(sizeof *self, (Questions){ .wizard = wizard,
                                                                 .subject = _("connect to MySQL"),
                                                                 .update = update,
                                                                 .keep = keep,
                                                                 .submit = on_continue });
    Form *form = self->page.form;
    Endpoint *target = &wizard->draft.config->target;
    const Administrator *admin = &wizard->draft.target_admin;
    server_fields_add(&self->server, form, target, true);
    self->database = form_text(form, _("Database"), target->database, 32);
    form_note(form, NULL, ROLE_PLAIN, "");
    form_note(form, NULL, ROLE_PLAIN,
              _("An administrator can create the database and the user; that password is never stored. "
                "Without one, you get a script."));
    self->admin = form_text(form, _("Administrator"), admin->user, 32);
    self->admin_password = form_password(form, _("Password"), admin->password);
    form_note(form, NULL, ROLE_PLAIN, "");
    form_note(form, NULL, ROLE_PLAIN, _("The pipeline writes as this user, new or existing."));
    self->user = form_text(form, _("User"), target->user, 32);
    password_fields_add(&self->password, form, target, "target");
    form_note(form, NULL, ROLE_PLAIN, "");
    form_button(form, _("Continue"), on_continue);
    form_button(form, _("Skip the test"), on_skip);
    update(self);
}

static void look(StepTask *task, Job *job)
{
    const Draft *draft = &task->draft;
    const Config *config = draft->config;
    g_autoptr(Finding) refusal = NULL;
    g_autoptr(Target) own = draft_own_target(draft, job_cancellation(job), &refusal);
    g_autoptr(Target) admin = NULL;
    if (draft->target_admin.user && !draft_open_target(draft, job_cancellation(job), &admin, &task->failure))
        return;
    g_autoptr(GPtrArray) findings =
        admin || !own ? target_class(&config->target)->check_account(admin, config, &task->failure)
                      : findings_new();
    if (!findings)
        return;
    if (findings_count_steps(findings) > 0) {
        if (!admin && finding_is(refusal, FINDING_TARGET_LOGIN_FAILED))
            finding_advice(refusal, "%s", script_cannot_prove());
        if (refusal && !admin)
            findings_add(findings, SEVERITY_WARNING, g_steal_pointer(&refusal));
        note_password_file(findings, &config->target);
        plan_prove_login(&(FixRun){ .target = admin, .config = config, .cancel = job_cancellation(job) },
                         findings);
    } else if (!own) {
        if (finding_is(refusal, FINDING_TARGET_LOGIN_FAILED))
            finding_advice(refusal,
                           _("A login that exists keeps its password. Go back and type that one, or choose "
                             "another name."));
        g_ptr_array_add(findings, g_steal_pointer(&refusal));
    } else {
        g_ptr_array_unref(findings);
        findings = own->class->check(own, config, &task->failure);
    }
    task->findings = g_steal_pointer(&findings);
}

void account_open(Wizard *wizard)
{
    static const ReviewKind kind = {
        .subject = N_("prepare the target"),
        .intro = N_("The pipeline's user needs rights on its own database, and nowhere else."),
        .script_name = "ctsync-5-mysql.sql",
        .fix_kind = FIX_ON_TARGET,
        .look = look,
    };
    review_open(wizard, &kind);
}
