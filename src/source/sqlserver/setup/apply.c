#include "source/sqlserver/setup/apply.h"

#include "config/names.h"
#include "source/sqlserver/ct/findings.h"

#include <glib/gi18n.h>

#define CHANGE_TIMEOUT_SECONDS 3600

bool source_run_change(Source *source, const Statement *statement, Finding **why)
{
    g_autoptr(Rows) before =
        tds_query(source, "SELECT @@LOCK_TIMEOUT; SET LOCK_TIMEOUT " G_STRINGIFY(SETUP_LOCK_TIMEOUT_MS), why);
    if (!before)
        return false;
    source_set_timeout(source, CHANGE_TIMEOUT_SECONDS);
    bool ran = tds_run(source, statement, NULL, NULL, why);
    source_set_timeout(source, 0);
    g_autofree char *restore =
        tsql_format("SET LOCK_TIMEOUT {d}", rows_count(before) ? rows_int(before, 0, 0, -1) : (int64_t)-1);
    /* If this fails, so does whatever the connection is asked next. */
    if (source_alive(source))
        tds_execute(source, restore, NULL);
    return ran;
}

bool is_refusal(FixKind kind, const Finding *failure)
{
    static const int codes[] = { 229, 262, 297, 300, 916, 1088, 4613, 4621, 5011, 15135, 15151, 15247, 0 };
    return (kind == FIX_ON_SOURCE && error_code_in(failure->code, codes)) ||
           finding_is(failure, FINDING_TARGET_PRIVILEGE_DENIED) ||
           finding_is(failure, FINDING_TARGET_DATABASE_DENIED) ||
           finding_is(failure, FINDING_TARGET_LOGIN_FAILED);
}

static bool is_weak_password(const Source *source, const Finding *failure)
{
    int code = source ? failure->code : 0;
    return finding_is(failure, FINDING_PASSWORD_REJECTED) || (code >= 15114 && code <= 15118) ||
           (code >= 33062 && code <= 33064) || (code >= 40630 && code <= 40632);
}

Finding *finding_admin_needed(void)
{
    return finding_advice(finding_new(FINDING_ADMIN_NEEDED, _("This login may not run the statement.")),
                          _("Run it as an administrator, or save it as a script for one."));
}

static char *describe_blockers(Source *source, const Securable *table)
{
    g_autofree char *id = tsql_securable_id(table);
    g_autofree char *sql = tsql_format(
        "SELECT DISTINCT TOP (3) s.session_id, s.login_name, s.host_name, s.program_name "
        "FROM sys.dm_tran_locks AS l JOIN sys.dm_exec_sessions AS s ON s.session_id = l.request_session_id "
        "WHERE l.resource_type = N'OBJECT' AND l.resource_database_id = DB_ID() "
        "AND l.resource_associated_entity_id = {r} AND l.request_status = N'GRANT' "
        "AND s.session_id <> @@SPID ORDER BY s.session_id",
        id);
    g_autoptr(Rows) rows = tds_query(source, sql, NULL);
    if (!rows || rows_count(rows) == 0)
        return g_strdup(_("This login cannot see which session holds the lock."));
    GString *text = g_string_new(NULL);
    for (size_t row = 0; row < rows_count(rows); row++) {
        const char *cells[4];
        for (size_t column = 0; column < G_N_ELEMENTS(cells); column++)
            cells[column] = rows_text(rows, row, column) ? rows_text(rows, row, column) : "-";
        g_string_append(text, row ? " " : "");
        g_string_append_printf(text, _("Session %s holds a lock on it (login %s, host %s, program %s)."),
                               cells[0], cells[1], cells[2], cells[3]);
    }
    return g_string_free(text, FALSE);
}

static Finding *explain_on_source(Source *source, const Finding *step, const Finding *failure)
{
    g_autofree char *schema = NULL, *table = NULL;
    bool of_table = step->entity && table_name_parse(step->entity, &schema, &table, NULL);
    Securable on = { schema, table, false };
    if (failure->remedy == REMEDY_RETRY && of_table) {
        g_autofree char *blockers = describe_blockers(source, &on);
        Finding *blocked = finding_new(FINDING_TABLE_BLOCKED, _("%s is in use, so it was left as it is. %s"),
                                       step->entity, blockers);
        return finding_advice(
            blocked, _("ctsync waits only briefly, since other queries queue behind it. Try again when "
                       "that transaction has ended."));
    }
    if (failure->code != 5011 && !(failure->code == 1088 && of_table))
        return NULL;
    g_autofree char *user = source_user_name(source, NULL, NULL);
    if (!user)
        return NULL;
    return of_table ? finding_table_unalterable(&on, user)
                    : finding_database_unalterable(tds_info(source)->database, user);
}

Finding *explain_step(Source *source, const Finding *step, Finding *failure)
{
    if (failure->remedy == REMEDY_RECONNECT || failure->code == 0)
        return failure;
    Finding *finding = source ? explain_on_source(source, step, failure) : NULL;
    if (!finding && is_weak_password(source, failure))
        finding = finding_advice(
            finding_new(FINDING_PASSWORD_REJECTED, _("The server's policy rejects the password.")),
            _("Use a longer one with uppercase and lowercase letters, digits and symbols, and "
              "without the login's name."));
    if (!finding && is_refusal(step->fix_kind, failure))
        finding = finding_admin_needed();
    if (!finding)
        finding = finding_remedy(finding_new(FINDING_FIX_FAILED, _("The server refused a statement.")),
                                 failure->remedy);
    if (!finding->fix)
        finding_fix(finding, step->fix_kind, g_strdup(step->fix));
    finding_words(finding_entity(finding, step->entity), failure);
    finding_free(failure);
    return finding;
}

Finding *finding_no_password(void)
{
    return finding_new(FINDING_PASSWORD_MISSING, _("The new login needs a password."));
}

bool step_needs_password(const Finding *step)
{
    return finding_is(step, FINDING_LOGIN_MISSING) || finding_is(step, FINDING_TARGET_USER_MISSING);
}

bool apply_step(Source *source, const Finding *step, const char *password, Finding **why)
{
    bool secret = step_needs_password(step);
    g_autofree char *sql = secret ? tsql_with_password(step->fix, password) : g_strdup(step->fix);
    if (!sql)
        return fail(why, finding_no_password());
    g_autoptr(Statement) statement = statement_new(sql);
    statement->secret = secret;
    Finding *failure = NULL;
    return source_run_change(source, statement, &failure) || fail(why, explain_step(source, step, failure));
}
