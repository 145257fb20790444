/* Step 1: the source, its administrator and its database. */
#include "common/text.h"
#include "source/sqlserver/database.h"
#include "source/sqlserver/setup/setup.h"
#include "ui/widgets/list.h"
#include "ui/wizard/questions.h"

#include <glib/gi18n.h>

enum { SIGN_IN_PASSWORD, SIGN_IN_KERBEROS, SIGN_IN_NEVER };

typedef struct {
    Questions page;
    ServerFields server; /* these and the database are missing where the pipeline stays on its server */
    FormField *database, *sign_in, *user, *password, *skip;
} Connect;

typedef struct {
    Connect *connect;
    List *list;
    GPtrArray *about;
} Picker;

static void go_on(Wizard *wizard)
{
    Config *config = wizard->draft.config;
    if (!config->target.database) {
        config->target.host = g_strdup("localhost");
        config->target.user = g_strdup("ctsync");
        config->target.database = g_utf8_strdown(config->source.database, -1);
    }
    wizard_next(wizard, OUTCOME_DONE);
}

static const char *database_name(const void *row)
{
    return ((const DatabaseListing *)row)->name;
}

static char *database_cell(void *self G_GNUC_UNUSED, const void *row, int column, Role *role G_GNUC_UNUSED)
{
    const DatabaseListing *database = row;
    return g_strdup(column == 0 ? database->name : database->tracked ? _("on") : _("off"));
}

static void picker_draw(void *self, Rect area)
{
    Picker *picker = self;
    const Wizard *wizard = picker->connect->page.wizard;
    wizard_draw_title(wizard, &area, _("pick the database"), NULL);
    wizard_draw_steps(wizard, &area);
    const Finding *version = picker->about->pdata[0];
    cut_top(&area, draw_wrapped(area, ROLE_PLAIN, version->cause));
    list_draw_title(picker->list, cut_top(&area, 1), _("Databases"), NULL);
    list_draw(picker->list, area, true);
}

static void on_picked(void *self)
{
    Picker *picker = self;
    const DatabaseListing *database = list_current(picker->list);
    Wizard *wizard = picker->connect->page.wizard;
    if (!database)
        return;
    text_replace(&wizard->draft.config->source.database, g_strdup(database->name));
    go_on(wizard);
}

static bool picker_key(void *self, int key)
{
    return key != K_ENTER && list_key(((Picker *)self)->list, key);
}

static bool picker_typing(void *self)
{
    return list_typing(((Picker *)self)->list);
}

static void picker_free(void *self)
{
    Picker *picker = self;
    list_free(picker->list);
    g_ptr_array_unref(picker->about);
    g_free(picker);
}

static void picker_open(Connect *connect, GPtrArray *databases, GPtrArray *about)
{
    static const ListColumn columns[] = { { N_("DATABASE"), .stretch = 1 }, { N_("TRACKING"), .cells = 3 } };
    static const ListClass list_class = { columns, G_N_ELEMENTS(columns), database_name,
                                          .cell = database_cell };
    static const Binding bindings[] = {
        { K_ENTER, "pick", N_("Pick"), N_("Replicate from this database"), .run = on_picked },
        { '/', "filter", N_("Filter"), .help = N_("Show only the names that match") },
        { K_ESCAPE, "back", N_("Back"), N_("Go back a page"), .run = app_close },
        { 0 },
    };
    static const ScreenClass class = { .draw = picker_draw,
                                       .bindings = bindings,
                                       .key = picker_key,
                                       .typing = picker_typing,
                                       .free = picker_free };
    Picker *picker = g_new(Picker, 1);
    *picker = (Picker){ connect, list_new(&list_class, picker), g_ptr_array_ref(about) };
    list_set_rows(picker->list, databases);
    app_push(&class, picker);
}

static void try_source(StepTask *task, Job *job)
{
    g_autoptr(Source) source = NULL;
    if (!draft_open_source(&task->draft, job_cancellation(job), &source, &task->failure) || !source ||
        task->draft.config->source.database)
        return;
    task->findings = check_source_server(source);
    task->result = source_list_databases(source, &task->failure);
}

static void on_tried(void *self, StepTask *task)
{
    Connect *connect = self;
    Questions *page = &connect->page;
    if (task->failure)
        server_fields_explain(&connect->server, page, task->failure);
    if (finding_is(task->failure, FINDING_SOURCE_LOGIN_FAILED)) {
        field_set_text(connect->password, "");
        form_focus(page->form, connect->password);
    } else if (finding_is(task->failure, FINDING_SOURCE_DATABASE_UNAVAILABLE) && connect->database) {
        form_focus(page->form, connect->database);
    }
    if (task->failure || !app_is_top(self))
        return;
    if (task->draft.config->source.database)
        go_on(page->wizard);
    else if (task->result && task->result->len)
        picker_open(connect, task->result, task->findings);
    else
        questions_refuse(page, connect->database, _("This login sees no database. Type its name."));
}

static void read_administrator(Connect *connect)
{
    Wizard *wizard = connect->page.wizard;
    int sign_in = field_value(connect->sign_in);
    g_autofree char *user = field_trimmed(connect->user);
    administrator_set(&wizard->draft.source_admin,
                      sign_in == SIGN_IN_PASSWORD   ? user
                      : sign_in == SIGN_IN_KERBEROS ? ""
                                                    : NULL,
                      sign_in == SIGN_IN_PASSWORD ? field_text(connect->password) : NULL);
    wizard->by_scripts = sign_in == SIGN_IN_NEVER;
}

static bool read_form(Connect *connect)
{
    Questions *page = &connect->page;
    Endpoint *source = &page->wizard->draft.config->source;
    if (connect->database && !server_fields_read(&connect->server, page, source))
        return false;
    if (connect->database)
        text_replace(&source->database, field_trimmed(connect->database));
    read_administrator(connect);
    return !page->wizard->by_scripts || source->database ||
           questions_refuse(page, connect->database,
                            _("Without a login there is no list. Type the database's name."));
}

static void on_connect(void *self)
{
    Connect *connect = self;
    Questions *page = &connect->page;
    const Administrator *admin = &page->wizard->draft.source_admin;
    if (!read_form(connect))
        return;
    bool by_password = field_value(connect->sign_in) == SIGN_IN_PASSWORD;
    if (by_password && !admin->user)
        form_focus(page->form, connect->user);
    else if (by_password && !*admin->password && form_focused(page->form) != connect->password)
        form_focus(page->form, connect->password);
    else
        step_task_start(page->wizard, self, _("Connecting to the source..."),
                        (StepTask){ .work = try_source, .done = on_tried });
}

static void on_skip(void *self)
{
    if (read_form(self))
        go_on(((Connect *)self)->page.wizard);
}

static void update(void *self)
{
    Connect *connect = self;
    if (connect->database)
        server_fields_update(&connect->server);
    field_show(connect->skip, field_value(connect->sign_in) == SIGN_IN_NEVER);
    field_show(connect->user, field_value(connect->sign_in) == SIGN_IN_PASSWORD);
    field_show(connect->password, field_value(connect->sign_in) == SIGN_IN_PASSWORD);
}

void connect_open(Wizard *wizard)
{
    Connect *connect = questions_open(sizeof *connect, (Questions){ .wizard = wizard,
                                                                    .subject = _("connect to SQL Server"),
                                                                    .update = update,
                                                                    .submit = on_connect });
    Form *form = connect->page.form;
    const Endpoint *source = &wizard->draft.config->source;
    const Administrator *admin = &wizard->draft.source_admin;
    form_note(form, NULL, ROLE_PLAIN,
              _("An administrator signs in for the setup only. That password is never stored, and nothing "
                "changes before you agree."));
    form_note(form, NULL, ROLE_PLAIN, "");
    bool moves = wizard_has_page(wizard, PAGE_LOGIN);
    if (moves)
        server_fields_add(&connect->server, form, source, false);
    connect->sign_in = form_choice(form, _("Sign in"));
    field_add_option(connect->sign_in, _("Password"), _("a SQL login, or DOMAIN\\user"));
    field_add_option(connect->sign_in, _("Kerberos"), _("with your ticket"));
    field_add_option(connect->sign_in, _("Not at all"), _("save scripts for a DBA"));
    bool without = wizard->by_scripts || (!admin->user && wizard->part == WIZARD_CONNECTIONS);
    field_set_value(connect->sign_in, without                        ? SIGN_IN_NEVER
                                      : admin->user && !*admin->user ? SIGN_IN_KERBEROS
                                                                     : SIGN_IN_PASSWORD);
    connect->user = form_text(form, _("User"), admin->user, 32);
    connect->password = form_password(form, _("Password"), admin->password);
    if (moves) {
        connect->database = form_text(form, _("Database"), source->database, 20);
        field_set_hint(connect->database, _("empty shows a list"));
    }
    form_note(form, NULL, ROLE_PLAIN, "");
    FormField *button = form_button(form, _("Continue"), on_connect);
    connect->skip = form_button(form, _("Skip the test"), on_skip);
    update(connect);
    if (source->host && !(moves && without))
        form_focus(form, without || admin->password ? button
                         : admin->user              ? connect->password
                                                    : connect->user);
}
