#include "cli/commands/admin.h"

#include "common/text.h"

#include <glib/gi18n.h>

static const char *setting(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

const char *admin_user(const Invocation *call)
{
    const char *user = call->options.admin_user ? call->options.admin_user : setting("CTSYNC_ADMIN_USER");
    return user || !setting("CTSYNC_ADMIN_PASSWORD") ? user : "sa";
}

static char *admin_password(const Invocation *call, const char *user, Finding **why)
{
    g_autofree char *label = endpoint_label(&call->config->source);
    g_autofree char *prompt = g_strdup_printf(_("Password of %s on %s: "), user, label);
    const char *given = g_getenv("CTSYNC_ADMIN_PASSWORD");
    char *password = given ? g_strdup(given) : password_prompt(prompt, call->cancel);
    if (!password && cancel_check(call->cancel, why))
        fail(why, finding_advice(finding_new(FINDING_PASSWORD_MISSING,
                                             _("There is no password for %s on %s."), user, label),
                                 _("Set CTSYNC_ADMIN_PASSWORD, or run this in a terminal to be asked.")));
    return password;
}

Source *admin_connect(Invocation *call, Finding **why)
{
    const char *user = admin_user(call);
    g_autofree char *password = user ? admin_password(call, user, why) : NULL;
    if (user ? !password : !passwords_resolve(call->config, PASSWORD_SOURCE, call->cancel, why))
        return NULL;
    g_auto(Endpoint) endpoint = { 0 };
    endpoint_as(&endpoint, &call->config->source, user, password);
    Finding *failure = NULL;
    Source *source = tds_connect(&endpoint, call->name, call->cancel, &failure);
    if (!source && !user && failure->code)
        finding_advice(failure, _("Name an administrator with --admin-user."));
    if (!source)
        fail(why, failure);
    return source;
}

static void show_progress(const FixProgress *progress, void *data)
{
    (void)data;
    if (progress->blocked)
        print_line(stdout, _("Trying again: %s"), progress->blocked->cause);
    else if (progress->step)
        print_line(stdout, "[%zu/%zu] %s", progress->done + 1, progress->total, progress->step->cause);
    if (progress->step && !progress->blocked) {
        g_autofree char *summary = step_summary(progress->step);
        g_auto(GStrv) lines = g_strsplit(summary, "\n", -1);
        for (char **line = lines; *line; line++)
            print_line(stdout, "    %s", *line);
    }
    fflush(stdout);
}

bool admin_apply(const Invocation *call, Source *source, Target *target, const GPtrArray *findings)
{
    const Config *config = call->config;
    FixRun run = { .source = source,
                   .target = target,
                   .config = config,
                   .cancel = call->cancel,
                   .on_progress = show_progress };
    g_autoptr(GPtrArray) failures = apply_findings(&run, findings);
    for (guint i = 0; i < failures->len; i++)
        print_finding(stderr, config, failures->pdata[i]);
    return failures->len == 0;
}

bool admin_report(FILE *stream, const Config *config, const GPtrArray *findings, Severity least)
{
    bool well = true;
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (finding->severity < least || finding_is_step(finding))
            continue;
        print_finding(stream, config, finding);
        well &= finding->severity != SEVERITY_ERROR;
    }
    return well;
}

void admin_print_script(const char *script)
{
    g_autofree char *printable = text_printable(script, true);
    fputs(printable, stdout);
}
