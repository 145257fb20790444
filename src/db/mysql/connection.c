#include "common/abandonable.h"
#include "db/mysql/link.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BATCH_BYTES = 256 * 1024, LOGIN_SECONDS = 15 };

/* Oracle's client can end up in latin1 on MariaDB unless it says SET NAMES. The rest undoes whatever global
 * setting would change a statement's meaning, and makes the server drop a client that has frozen. */
static const char session_settings[] =
    "SET NAMES utf8mb4, SESSION time_zone = '+00:00', "
    "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', "
    "foreign_key_checks = 0, unique_checks = 1, autocommit = 1, completion_type = 0, sql_notes = 1, "
    "sql_safe_updates = 0, sql_auto_is_null = 0, sql_big_selects = 1, sql_select_limit = "
    "18446744073709551615, "
    "wait_timeout = 15, net_read_timeout = 15, innodb_lock_wait_timeout = 10, "
    "lock_wait_timeout = 10";

static const char server_facts[] = "SELECT VERSION(), DATABASE(), @@max_allowed_packet, @@local_infile + 0, "
                                   "@@lower_case_table_names";

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_RES, mysql_free_result)

void target_library_init(void)
{
    signal(SIGPIPE, SIG_IGN); /* TLS libraries write to the socket without MSG_NOSIGNAL */
    g_unsetenv("LIBMYSQL_ENABLE_CLEARTEXT_PLUGIN");
    mysql_library_init(0, NULL, NULL);
    target_login_init();
}

void target_cut(Target *target)
{
    g_atomic_int_set(&target->lost, true);
    shutdown(target->socket, SHUT_RDWR);
}

static void cut_on_cancel(void *target)
{
    target_cut(target);
}

void target_close(Target *target)
{
    if (!target)
        return;
    keepalive_remove(target);
    cancel_unwatch(target->cancel, target);
    if (target->mysql)
        mysql_close(target->mysql);
    if (target->socket >= 0)
        close(target->socket);
    activity_close(target->activity);
    cancel_unref(target->cancel);
    endpoint_clear(&target->endpoint);
    g_mutex_clear(&target->lock);
    g_free(target->info.version);
    g_free(target->info.database);
    g_free(target);
}

const TargetInfo *target_info(const Target *target)
{
    return &target->info;
}

bool target_alive(const Target *target)
{
    return !g_atomic_int_get(&target->lost);
}

/* The library's timeout is fixed at login, so a slow statement is awaited here instead. */
static void await_answer(Target *target)
{
    while (poll(&(struct pollfd){ .fd = target->socket, .events = POLLIN }, 1, -1) < 0 && errno == EINTR)
        continue;
    target->last_used = g_get_monotonic_time();
}

static bool submit(Target *target, const TargetStatement *statement, size_t length, Finding **why)
{
    /* The server would hang up on it, often before the client has read why. */
    if (target->info.max_packet && length + 1 >= target->info.max_packet)
        return fail(why, target_packet_too_large(target, length));

    target->last_used = g_get_monotonic_time();
    target->load = statement->load;
    target->load_left = statement->load_length;
    bool ok = target_alive(target) && keepalive_collect(target) &&
              mysql_send_query(target->mysql, statement->sql, length) == 0;
    if (ok && statement->slow)
        await_answer(target);
    ok = ok && !mysql_read_query_result(target->mysql) && !target->file_refused;
    target->load = NULL;
    return ok || fail(why, target_statement_error(target));
}

static bool read_batches(Target *target, MYSQL_RES *result, size_t batch_bytes, RowsFunc on_batch, void *data,
                         Finding **why)
{
    size_t width = mysql_num_fields(result);
    g_autoptr(Rows) batch = rows_new(width);
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        const unsigned long *lengths = mysql_fetch_lengths(result);
        for (size_t i = 0; on_batch && i < width; i++)
            rows_add(batch, row[i], lengths[i]);
        if (!on_batch || rows_bytes(batch) < batch_bytes)
            continue;
        if (!on_batch(g_steal_pointer(&batch), data, why)) {
            target_cut(target);
            return false;
        }
        batch = rows_new(width);
        target->last_used = g_get_monotonic_time();
    }
    if (mysql_errno(target->mysql))
        return fail(why, target_statement_error(target));
    return !on_batch || !rows_count(batch) || on_batch(g_steal_pointer(&batch), data, why);
}

static bool read_result(Target *target, size_t batch_bytes, RowsFunc on_batch, void *data, Finding **why)
{
    if (!mysql_field_count(target->mysql))
        return true;
    g_autoptr(MYSQL_RES) result = mysql_use_result(target->mysql);
    return result ? read_batches(target, result, batch_bytes, on_batch, data, why)
                  : fail(why, target_statement_error(target));
}

static bool exchange(Target *target, TargetStatement *statement, size_t batch_bytes, RowsFunc on_batch,
                     void *data, Finding **why)
{
    size_t length = statement->length ? statement->length : strlen(statement->sql);
    g_mutex_lock(&target->lock);
    if (statement->shown)
        activity_begin(target->activity, statement->shown);
    else
        activity_begin_length(target->activity, statement->sql, length);
    bool ok = submit(target, statement, length, why) && read_result(target, batch_bytes, on_batch, data, why);
    statement->affected = ok && !mysql_field_count(target->mysql) ? mysql_affected_rows(target->mysql) : 0;
    statement->insert_id = ok ? mysql_insert_id(target->mysql) : 0;
    statement->warnings = ok ? mysql_warning_count(target->mysql) : 0;
    target->last_used = g_get_monotonic_time();
    activity_end(target->activity);
    g_mutex_unlock(&target->lock);
    return ok;
}

bool target_run(Target *target, TargetStatement *statement, Finding **why)
{
    return exchange(target, statement, 0, NULL, NULL, why);
}

bool target_execute(Target *target, const char *sql, Finding **why)
{
    return target_run(target, &(TargetStatement){ .sql = sql }, why);
}

bool target_execute_slow(Target *target, const char *sql, Finding **why)
{
    return target_run(target, &(TargetStatement){ .sql = sql, .slow = true }, why);
}

static bool keep_batch(Rows *batch, void *slot, Finding **why G_GNUC_UNUSED)
{
    *(Rows **)slot = batch;
    return true;
}

Rows *target_query(Target *target, const char *sql, Finding **why)
{
    Rows *rows = NULL;
    if (!exchange(target, &(TargetStatement){ .sql = sql }, SIZE_MAX, keep_batch, &rows, why))
        return NULL;
    return rows ? rows : rows_new(0);
}

bool target_stream(Target *target, const char *sql, RowsFunc on_batch, void *data, Finding **why)
{
    return exchange(target, &(TargetStatement){ .sql = sql, .slow = true }, BATCH_BYTES, on_batch, data, why);
}

bool target_check_writable(Target *target, Finding **why)
{
    g_autoptr(Rows) answer = target_query(target, "SELECT " SQL_IS_WRITABLE, why);
    return answer && (rows_int(answer, 0, 0, 0) || fail(why, target_read_only()));
}

bool target_begin(Target *target, Finding **why)
{
    bool ok = target_execute(target, "START TRANSACTION", why);
    activity_transaction(target->activity, ok);
    return ok;
}

bool target_commit(Target *target, Finding **why)
{
    bool ok = target_execute(target, "COMMIT", why);
    activity_transaction(target->activity, false);
    return ok;
}

void target_rollback(Target *target)
{
    /* If it fails, only hanging up is sure to end the transaction. */
    if (target_alive(target) && !target_execute(target, "ROLLBACK", NULL))
        target_cut(target);
    activity_transaction(target->activity, false);
}

static int version_number(const char *text)
{
    int number = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        number = number * 100 + (int)MIN(g_ascii_strtoull(text, &end, 10), 99);
        text = *end == '.' ? end + 1 : end;
    }
    return number;
}

static bool read_facts(Target *target, Finding **why)
{
    g_autoptr(Rows) rows = target_query(target, server_facts, why);
    if (!rows)
        return false;
    if (rows_count(rows) != 1 || rows->width != 5 || !rows_text(rows, 0, 0))
        return fail(why, finding_new(FINDING_TARGET_LOGIN_BROKEN,
                                     _("The login to the target could not be completed.")));

    TargetInfo *info = &target->info;
    info->version = g_strdup(rows_text(rows, 0, 0));
    info->database = g_strdup(rows_text(rows, 0, 1));
    info->max_packet = (size_t)rows_int(rows, 0, 2, 0);
    info->local_infile = rows_int(rows, 0, 3, 0);
    info->flavor = (Flavor){ .mariadb = strstr(info->version, "MariaDB"),
                             .version = version_number(info->version),
                             .folds_case = rows_int(rows, 0, 4, 0) };
    return true;
}

static bool prepare_session(Target *target, Finding **why)
{
    return target_execute(target, session_settings, why) &&
           target_execute(target, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", why) &&
           read_facts(target, why) &&
           target_execute(target,
                          target->info.flavor.mariadb ? "SET SESSION max_statement_time = 0"
                                                      : "SET SESSION max_execution_time = 0",
                          why);
}

typedef struct {
    Target *target;
    char *purpose;
    Finding *failure;
} Attempt;

static void attempt_free(void *data)
{
    Attempt *attempt = data;
    target_close(attempt->target);
    finding_free(attempt->failure);
    g_free(attempt->purpose);
    g_free(attempt);
}

static void attempt_login(void *data)
{
    Attempt *attempt = data;
    target_login(attempt->target, attempt->purpose, &attempt->failure);
    mysql_thread_end();
}

static Target *log_in(const Endpoint *endpoint, const char *purpose, Cancel *cancel, Finding **why)
{
    Target *target = g_new0(Target, 1);
    g_mutex_init(&target->lock);
    target->socket = -1;
    target->cancel = cancel_ref(cancel);
    endpoint_copy(&target->endpoint, endpoint);
    if (!target->endpoint.host)
        target->endpoint.host = g_strdup("localhost");

    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){ .target = target, .purpose = g_strdup(purpose) };
    int patience = MIN(endpoint_timeout(endpoint) + 1, LOGIN_SECONDS);
    if (!run_abandonable(attempt_login, attempt, attempt_free, cancel, patience)) {
        if (cancel_check(cancel, why))
            fail(why, target_silent(endpoint, patience));
        return NULL;
    }
    target = attempt->failure ? NULL : g_steal_pointer(&attempt->target);
    if (!target)
        fail(why, g_steal_pointer(&attempt->failure));
    attempt_free(attempt);
    return target;
}

Target *target_connect(const Endpoint *endpoint, const char *purpose, Cancel *cancel, Finding **why)
{
    g_autoptr(GError) pasted = NULL;
    if (endpoint_find_pasted(endpoint, &pasted)) {
        fail(why, finding_new(FINDING_USAGE, "%s", pasted->message));
        return NULL;
    }
    Finding *failure = NULL;
    g_autoptr(Target) target = log_in(endpoint, purpose, cancel, &failure);
    if (target)
        cancel_watch(cancel, cut_on_cancel, target);
    if (!target || !prepare_session(target, &failure)) {
        fail(why, finding_at_login(failure));
        return NULL;
    }
    target->activity = activity_open(SIDE_TARGET, purpose, (int64_t)mysql_thread_id(target->mysql));
    keepalive_add(target);
    return g_steal_pointer(&target);
}
