#include "source/sqlserver/setup/setup.h"
#include "checks/entity_list.h"
#include "checks/pipeline.h"
#include "checks/script.h"
#include "cli/commands/admin.h"
#include "common/text.h"
#include "source/sqlserver/setup/context.h"

#include <glib/gi18n.h>

#define TARGET_GLANCE_SECONDS 3

static bool take(GPtrArray *findings, GPtrArray *more)
{
    if (more)
        g_ptr_array_extend_and_steal(findings, more);
    return more != NULL;
}

/* Whether the login that looks may alter things shows when a step runs, and does not concern a script. */
static void drop_alter_warnings(GPtrArray *findings)
{
    for (guint i = findings->len; i-- > 0;)
        if (finding_is(findings->pdata[i], FINDING_ALTER_DATABASE_DENIED) ||
            finding_is(findings->pdata[i], FINDING_ALTER_TABLE_DENIED))
            g_ptr_array_remove_index(findings, i);
}

static bool check_patterns(GPtrArray *findings, Source *source, const Config *config, Finding **why)
{
    DatabaseState database = { 0 };
    if (source && !source_read_database(source, &database, why))
        return false;
    if (config->include && *config->include && !database.sees_everything)
        findings_add(
            findings, SEVERITY_WARNING,
            finding_advice(
                finding_new(FINDING_PATTERNS_UNSEEN, _("The patterns may match tables that this login "
                                                       "cannot see, and those are left out.")),
                _("Name an administrator with --admin-user, or list the tables under entities.")));
    return true;
}

static GPtrArray *plan_source(Source *source, const Config *config, const GPtrArray *entities, Finding **why)
{
    g_autoptr(GPtrArray) findings = findings_new();
    if (!check_patterns(findings, source, config, why) ||
        !take(findings, check_database(source, config, why)) ||
        !take(findings, check_tracking(source, config, entities, why)) ||
        !take(findings, check_login(source, config, entities, true, why)) ||
        !take(findings, check_usage(source, config, entities, why)))
        return NULL;
    drop_alter_warnings(findings);
    return g_steal_pointer(&findings);
}

static Target *connect_target_admin(const Invocation *call, Finding **why)
{
    g_auto(Endpoint) endpoint = { 0 };
    endpoint_as(&endpoint, &call->config->target, g_getenv("CTSYNC_TARGET_ADMIN_USER"),
                g_getenv("CTSYNC_TARGET_ADMIN_PASSWORD"));
    text_replace(&endpoint.database, NULL);
    return target_connect(&endpoint, call->name, call->cancel, why);
}

static bool has_target_admin(void)
{
    const char *user = g_getenv("CTSYNC_TARGET_ADMIN_USER");
    return user && *user && g_getenv("CTSYNC_TARGET_ADMIN_PASSWORD");
}

static bool target_is_ready(const Invocation *call)
{
    g_auto(Endpoint) endpoint = { 0 };
    endpoint_copy(&endpoint, &call->config->target);
    endpoint.timeout_seconds = TARGET_GLANCE_SECONDS;
    if (!endpoint_resolve_password(&endpoint, NULL) || !endpoint.password)
        return false;
    g_autoptr(Target) target = target_connect(&endpoint, call->name, call->cancel, NULL);
    g_autoptr(GPtrArray) findings = target ? target->class->check(target, call->config, NULL) : NULL;
    for (guint i = 0; findings && i < findings->len; i++)
        if (finding_is(findings->pdata[i], FINDING_TARGET_PRIVILEGES_DENIED))
            return false;
    return findings != NULL;
}

/* As comments, so that the whole output is still a script for the source. */
static void append_target_script(GString *script, const Invocation *call)
{
    if (target_is_ready(call))
        return;
    g_autoptr(Target) admin = has_target_admin() ? connect_target_admin(call, NULL) : NULL;
    g_autoptr(GPtrArray) findings =
        admin ? target_class(&call->config->target)->check_account(admin, call->config, NULL) : NULL;
    if (!findings)
        findings = target_class(&call->config->target)->check_account(NULL, call->config, NULL);
    if (findings_count_steps(findings) == 0)
        return;
    g_string_append_c(script, '\n');
    script_append_comment(script,
                          _("ctsync cannot use the target yet. If its database or user is missing, run this "
                            "on MySQL:"));
    for (guint i = 0; i < findings->len; i++)
        if (finding_is_step(findings->pdata[i]))
            script_append_proposal(script, findings->pdata[i]);
    script_append_comment(script, script_cannot_prove());
}

/* The target's part of the setup. */
typedef struct {
    Target *admin;
    GPtrArray *plan;
    Finding *failure; /* why there is no plan, though an administrator is named */
} TargetSetup;

static void target_setup_clear(TargetSetup *setup)
{
    target_close(setup->admin);
    g_clear_pointer(&setup->plan, g_ptr_array_unref);
    finding_free(setup->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TargetSetup, target_setup_clear)

static bool prove_plan(const Invocation *call, Source *source, Target *target, GPtrArray *plan, Finding **why)
{
    FixRun run = { .source = source, .target = target, .config = call->config, .cancel = call->cancel };
    return plan_prove_login(&run, plan) || fail(why, g_ptr_array_steal_index(plan, 0));
}

/* Fails only over the user's password, since the source's setup does not depend on the target. */
static bool plan_target(Invocation *call, TargetSetup *setup, Finding **why)
{
    setup->admin = has_target_admin() ? connect_target_admin(call, &setup->failure) : NULL;
    setup->plan =
        setup->admin ? setup->admin->class->check_account(setup->admin, call->config, &setup->failure) : NULL;
    return !setup->plan || findings_count_steps(setup->plan) == 0 ||
           (passwords_resolve(call->config, PASSWORD_TARGET, call->cancel, why) &&
            prove_plan(call, NULL, setup->admin, setup->plan, why));
}

/* A target that is away is only reported. */
static bool set_up_target(const Invocation *call, const TargetSetup *setup)
{
    if (setup->plan)
        return admin_apply(call, NULL, setup->admin, setup->plan);
    const Finding *failure = setup->failure;
    if (failure) {
        print_finding(stderr, call->config, failure);
        return !setup->admin && (failure->code == 0 || failure->code >= 2000); /* MySQL's client errors */
    }
    g_autoptr(GString) script = g_string_new(NULL);
    append_target_script(script, call);
    if (script->len > 0)
        admin_print_script(script->str);
    return true;
}

static int apply_setup(Invocation *call, Source *source, const GPtrArray *entities, GPtrArray *plan)
{
    const Config *config = call->config;
    g_autoptr(Finding) failure = NULL;
    g_auto(TargetSetup) target = { 0 };
    if (!passwords_resolve(call->config, PASSWORD_SOURCE, call->cancel, &failure) ||
        !prove_plan(call, source, NULL, plan, &failure) || !plan_target(call, &target, &failure))
        return report_failure(config, failure);
    bool applied = admin_apply(call, source, NULL, plan);
    if (!source_alive(source) || cancel_requested(call->cancel))
        return EXIT_ATTENTION;

    g_autoptr(GPtrArray) after = plan_source(source, config, entities, &failure);
    if (!after)
        return report_failure(config, failure);
    bool well = admin_report(stdout, config, after, SEVERITY_OK) && applied;
    if (well) {
        g_autoptr(GPtrArray) proof = prove_login(config, entities, call->cancel);
        for (guint i = 0; i < proof->len; i++) {
            print_finding(stdout, config, proof->pdata[i]);
            well &= ((const Finding *)proof->pdata[i])->severity != SEVERITY_ERROR;
        }
    }
    return set_up_target(call, &target) && well ? EXIT_WELL : EXIT_ATTENTION;
}

/* A script cannot prove a login, so it is proved now where that takes no prompt. */
static bool prove_for_script(Invocation *call, Source *source, GPtrArray *plan, Finding **why)
{
    Endpoint *own = &call->config->source;
    if (own->password || (endpoint_resolve_password(own, NULL) && own->password))
        return prove_plan(call, source, NULL, plan, why);
    if (source && own->user && findings_count_steps(plan) > 0 && !plan_creates_login(plan))
        findings_add(
            plan, SEVERITY_WARNING,
            finding_advice(finding_new(FINDING_LOGIN_UNPROVED,
                                       _("The login %s exists, and no password is given to prove it."),
                                       own->user),
                           "%s", script_cannot_prove()));
    return true;
}

static int print_setup(Invocation *call, Source *source, GPtrArray *plan)
{
    g_autoptr(Finding) failure = NULL;
    if (!prove_for_script(call, source, plan, &failure))
        return report_failure(call->config, failure);
    g_autofree char *for_source = script_render(call->config, plan, FIX_ON_SOURCE);
    g_autoptr(GString) script = g_string_new(for_source);
    append_target_script(script, call);
    admin_print_script(script->str);
    fflush(stdout);
    return admin_report(stderr, call->config, plan, SEVERITY_WARNING) ? EXIT_WELL : EXIT_ATTENTION;
}

static int print_sqlproj(Source *source, const Config *config, const GPtrArray *entities)
{
    DatabaseState database = { 0 };
    g_autoptr(Finding) failure = NULL;
    if (source && !source_read_database(source, &database, &failure))
        return report_failure(config, failure);
    int64_t retention = config->retention_minutes ? config->retention_minutes : database.retention_minutes;
    g_autofree char *text = script_sqlproj(config, retention, entities);
    admin_print_script(text);
    return EXIT_WELL;
}

/* A script needs no connection, so the pipeline's login is tried only if that takes no prompt. */
static bool connect_for_script(Invocation *call, Source **source, Finding **why)
{
    if (admin_user(call))
        return (*source = admin_connect(call, why)) != NULL;
    Endpoint *own = &call->config->source;
    if (endpoint_resolve_password(own, NULL) && own->password)
        *source = tds_connect(own, call->name, call->cancel, NULL);
    return cancel_check(call->cancel, why);
}

int run_setup(Invocation *call)
{
    const Config *config = call->config;
    if (call->options.apply && call->options.sqlproj)
        return usage_error(_("--sqlproj only prints, so it cannot be combined with --apply."));
    g_autoptr(Finding) failure = NULL;
    g_autoptr(Source) source = call->options.apply ? admin_connect(call, &failure) : NULL;
    if (call->options.apply ? !source : !connect_for_script(call, &source, &failure))
        return report_failure(config, failure);
    g_autoptr(GPtrArray) entities = pipeline_entities(source, config, &failure);
    if (entities && call->options.sqlproj)
        return print_sqlproj(source, config, entities);
    g_autoptr(GPtrArray) plan = entities ? plan_source(source, config, entities, &failure) : NULL;
    if (!plan)
        return report_failure(config, failure);
    return call->options.apply ? apply_setup(call, source, entities, plan) : print_setup(call, source, plan);
}
