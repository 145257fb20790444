#include "common/abandonable.h"
#include "db/tds/link.h"

#include <glib/gi18n.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { AZURE_MAJOR = 99, FIRST_CLOUD_EDITION = 5, SILENT_FAILURES = 8 };

/* db-lib logs in without asking for the ANSI defaults, and the server then cuts large values silently. */
static const char session_options[] =
    "SET NOCOUNT ON; SET TEXTSIZE 2147483647; SET LOCK_TIMEOUT 5000; SET DEADLOCK_PRIORITY LOW; "
    "SET ANSI_NULLS ON; SET ANSI_PADDING ON; SET ANSI_WARNINGS ON; SET ARITHABORT ON; "
    "SET QUOTED_IDENTIFIER ON; SET CONCAT_NULL_YIELDS_NULL ON; SET NUMERIC_ROUNDABORT OFF; "
    "SET IMPLICIT_TRANSACTIONS OFF; SET TRANSACTION ISOLATION LEVEL READ COMMITTED;";

static const char server_facts[] =
    "SELECT CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)), "
    "CAST(SERVERPROPERTY('Edition') AS nvarchar(128)), CAST(SERVERPROPERTY('EngineEdition') AS int), "
    "DB_NAME(), @@SPID";

void source_library_init(void)
{
    /* These would override the generated settings, or write passwords and rows to a file. */
    static const char *const overrides[] = { "TDSHOST", "TDSPORT", "TDSVER", "TDSDUMP", "TDSDUMPCONFIG" };
    for (size_t i = 0; i < G_N_ELEMENTS(overrides); i++)
        g_unsetenv(overrides[i]);
    dbinit();
    dbsetmaxprocs(4096);
    errors_install_handlers();
}

static void cut(void *data)
{
    shutdown(((Source *)data)->socket, SHUT_RDWR);
}

void source_close(Source *source)
{
    if (!source)
        return;
    cancel_unwatch(source->cancel, source);
    if (source->process)
        dbclose(source->process);
    if (source->socket >= 0)
        close(source->socket);
    activity_close(source->activity);
    cancel_unref(source->cancel);
    endpoint_clear(&source->endpoint);
    g_string_free(source->errors.words, TRUE);
    g_free(source->info.version);
    g_free(source->info.edition);
    g_free(source->info.database);
    g_free(source->column_types);
    g_free(source->values);
    g_free(source);
}

const SourceInfo *source_info(const Source *source)
{
    return &source->info;
}

bool source_at_least(const Source *source, SourceRelease release)
{
    return source_info(source)->major >= (int)release;
}

bool source_alive(const Source *source)
{
    return !source->lost && !dbdead(source->process) && !cancel_requested(source->cancel);
}

void source_set_timeout(Source *source, int seconds)
{
    source->timeout_seconds = seconds > 0 ? seconds : endpoint_timeout(&source->endpoint);
    if (!source_alive(source))
        return;
    g_autofree char *text = g_strdup_printf("%d", source->timeout_seconds);
    dbsetopt(source->process, DBSETTIME, text, 0);
}

void source_note_transaction(Source *source, bool open)
{
    activity_transaction(source->activity, open);
}

/* False when the reader refuses a row. Rows that follow an error are read and dropped. */
static bool read_rows(Source *source, SourceRow *row, SourceRowFunc on_row, void *data, Finding **why)
{
    int count = dbnumcols(source->process);
    source->column_types = g_renew(int, source->column_types, count);
    source->values = g_renew(Value, source->values, count);
    for (int i = 0; i < count; i++)
        source->column_types[i] = dbcoltype(source->process, i + 1);
    row->count = count;
    row->values = source->values;

    STATUS status;
    while ((status = dbnextrow(source->process)) == REG_ROW && !source->errors.library_code)
        if (on_row && !source->errors.server_code &&
            !(source_decode_row(source, count, why) && on_row(row, data, why)))
            return false;
    if (status != NO_MORE_ROWS && !errors_any(&source->errors))
        source->errors.library_code = SYBEBTOK;
    return true;
}

static void abandon_results(Source *source)
{
    if (!dbdead(source->process) && dbcancel(source->process) != SUCCEED)
        source->lost = true;
}

/* To db-lib, a result that an error cut short looks complete: only the handlers know. */
static bool drain(Source *source, SourceRowFunc on_row, void *data, Finding **why)
{
    SourceRow row = { 0 };
    int failures = dbsqlok(source->process) == FAIL;
    while (!source->errors.library_code && !dbdead(source->process)) {
        size_t heard = source->errors.words->len;
        RETCODE outcome = dbresults(source->process);
        if (outcome == NO_MORE_RESULTS)
            break;
        if (outcome == FAIL && source->errors.words->len == heard && ++failures > SILENT_FAILURES)
            source->errors.library_code = SYBEBTOK;
        if (outcome == FAIL || dbnumcols(source->process) <= 0)
            continue;
        if (!read_rows(source, &row, on_row, data, why)) {
            abandon_results(source);
            return false;
        }
        row.result++;
    }
    if (source->errors.library_code)
        abandon_results(source);
    return (!failures && !errors_any(&source->errors) && !dbdead(source->process)) ||
           fail(why, statement_error(source));
}

bool source_run(Source *source, const Statement *statement, SourceRowFunc on_row, void *data, Finding **why)
{
    errors_reset(&source->errors);
    if (!source_alive(source))
        return fail(why, statement_error(source));

    activity_begin(source->activity,
                   statement->secret ? _("(a statement that holds a password)") : statement->sql->str);
    bool ok = statement_send(statement, source->process);
    if (ok) {
        ok = drain(source, on_row, data, why);
    } else {
        source->lost = true; /* half a request may have left */
        fail(why, statement_error(source));
    }
    activity_end(source->activity);
    if (!source_alive(source))
        cut(source); /* the duplicate would keep the session and its transaction open */
    return ok;
}

bool source_execute(Source *source, const char *sql, Finding **why)
{
    g_autoptr(Statement) statement = statement_new(sql);
    return source_run(source, statement, NULL, NULL, why);
}

static bool set_options(Source *source, Finding **why)
{
    if (source->endpoint.tls == TLS_OFF)
        return source_execute(source, session_options, why);
    return source_send_encrypted(source, session_options, why) && drain(source, NULL, NULL, why);
}

static bool read_facts(Source *source, Finding **why)
{
    g_autoptr(Rows) rows = source_query(source, server_facts, why);
    if (!rows)
        return false;
    if (rows_count(rows) != 1 || rows->width != 5 || !rows_text(rows, 0, 0))
        return fail(why, source_not_sql_server(&source->endpoint));

    SourceInfo *info = &source->info;
    info->version = g_strdup(rows_text(rows, 0, 0));
    info->edition = g_strdup(rows_text(rows, 0, 1));
    info->engine_edition = (int)rows_int(rows, 0, 2, 0);
    info->database = g_strdup(rows_text(rows, 0, 3));
    info->spid = (int)rows_int(rows, 0, 4, 0);
    info->major =
        info->engine_edition >= FIRST_CLOUD_EDITION ? AZURE_MAJOR : (int)strtol(info->version, NULL, 10);
    return source_version_supported(info->major, why);
}

typedef struct {
    Source *source;
    char *purpose;
    Finding *failure;
} Attempt;

static void attempt_free(void *data)
{
    Attempt *attempt = data;
    source_close(attempt->source);
    finding_free(attempt->failure);
    g_free(attempt->purpose);
    g_free(attempt);
}

static void attempt_connect(void *data)
{
    Attempt *attempt = data;
    Source *source = attempt->source;
    Finding **why = &attempt->failure;
    g_auto(Probe) probe = { 0 };
    if (!source_probe(&source->endpoint, &probe, why) || !cancel_check(source->cancel, why) ||
        !source_login(source, &probe, attempt->purpose, why))
        return;
    cancel_watch(source->cancel, cut, source);
    source_set_timeout(source, 0);
    if (set_options(source, why) && read_facts(source, why))
        source->activity = activity_open(SIDE_SOURCE, attempt->purpose, source->info.spid);
}

Source *source_connect(const Endpoint *endpoint, const char *purpose, Cancel *cancel, Finding **why)
{
    g_autoptr(GError) pasted = NULL;
    if (endpoint_find_pasted(endpoint, &pasted)) {
        fail(why, finding_new(FINDING_USAGE, "%s", pasted->message));
        return NULL;
    }
    Source *source = g_new0(Source, 1);
    source->socket = -1;
    source->cancel = cancel_ref(cancel);
    source->errors.words = g_string_new(NULL);
    endpoint_copy(&source->endpoint, endpoint);

    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){ .source = source, .purpose = g_strdup(purpose) };
    /* Each step has a limit of its own, and a finding that says more than this one. */
    int patience = 2 * endpoint_timeout(endpoint) + 15;
    if (!run_abandonable(attempt_connect, attempt, attempt_free, cancel, patience)) {
        if (cancel_check(cancel, why))
            fail(why, source_silent(endpoint, patience));
        return NULL;
    }
    if (attempt->failure)
        fail(why, finding_at_login(g_steal_pointer(&attempt->failure)));
    else
        attempt->source = NULL;
    source = attempt->source ? NULL : source;
    attempt_free(attempt);
    return source;
}
