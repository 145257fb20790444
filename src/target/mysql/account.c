#include "target/mysql/account.h"

#include "common/sql_format.h"
#include "common/text.h"
#include "db/mysql/link.h"

#include <string.h>

#define SYNTAX_ERROR 1064
#define TABLE_ACCESS_DENIED 1142

static char *grant_pattern(const TargetAccount *account, const char *database)
{
    GString *pattern = g_string_new(database);
    if (!account->literal_names) {
        g_string_replace(pattern, "\\", "\\\\", 0);
        g_string_replace(pattern, "_", "\\_", 0);
        g_string_replace(pattern, "%", "\\%", 0);
    }
    return g_string_free(pattern, FALSE);
}

static bool read_name_rule(Target *target, TargetAccount *account, Finding **why)
{
    g_autoptr(Rows) rows =
        myconn_query(target->connection, "SHOW GLOBAL VARIABLES LIKE 'partial_revokes'", why);
    account->literal_names = rows && rows_count(rows) && g_strcmp0(rows_text(rows, 0, 1), "ON") == 0;
    return rows != NULL;
}

static bool read_privileged(Target *admin, const char *database, TargetAccount *account, Finding **why)
{
    g_autofree char *grantee = g_strdup_printf("'%s'@'%s'", account->user, account->host);
    g_autofree char *pattern = grant_pattern(account, database);
    g_autofree char *sql = mysql_format(
        "SELECT PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES WHERE GRANTEE = {s} UNION "
        "SELECT PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES WHERE GRANTEE = {s} "
        "AND TABLE_SCHEMA IN ({s}, {s})",
        grantee, grantee, database, pattern);
    g_autoptr(Rows) rows = myconn_query(admin->connection, sql, why);
    g_auto(GStrv) needed = g_strsplit(TARGET_PRIVILEGES, ", ", -1);
    guint held = 0;
    for (size_t row = 0; rows && row < rows_count(rows); row++)
        held += g_strv_contains((const char *const *)needed, rows_text(rows, row, 0)) != FALSE;
    account->privileged = held == g_strv_length(needed);
    return rows != NULL;
}

bool target_read_account(Target *admin, const Endpoint *endpoint, TargetAccount *account, Finding **why)
{
    account->user = g_strdup(endpoint->user);
    account->host = g_strdup("%");
    account->requires_tls = target_tls_mode(endpoint) != TLS_OFF;
    if (!admin)
        return true;
    g_autofree char *find_database =
        mysql_format("SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {s}", endpoint->database);
    g_autoptr(Rows) databases = myconn_query(admin->connection, find_database, why);
    if (!databases || !read_name_rule(admin, account, why))
        return false;
    account->database_exists = rows_count(databases) > 0;

    /* An administrator who may not read the user table gets statements that test for themselves. */
    g_autofree char *find_user =
        mysql_format("SELECT Host FROM mysql.user WHERE User = {s} "
                     "ORDER BY Host = SUBSTRING_INDEX(USER(), '@', -1) DESC, Host = '%' DESC LIMIT 1",
                     endpoint->user);
    g_autoptr(Rows) users = myconn_query(admin->connection, find_user, NULL);
    account->user_exists = users && rows_count(users) > 0;
    if (account->user_exists)
        text_replace(&account->host, g_strdup(rows_text(users, 0, 0)));
    return read_privileged(admin, endpoint->database, account, why);
}

bool target_read_own_account(Target *target, TargetAccount *account, Finding **why)
{
    g_autoptr(Rows) rows = myconn_query(target->connection, "SELECT CURRENT_USER()", why);
    if (!rows)
        return false;
    account->user = g_strdup(rows_count(rows) && rows_text(rows, 0, 0) ? rows_text(rows, 0, 0) : "");
    char *at = strrchr(account->user, '@');
    account->host = g_strdup(at ? at + 1 : "%");
    if (at)
        *at = '\0';
    return read_name_rule(target, account, why);
}

void target_account_clear(TargetAccount *account)
{
    g_free(account->user);
    g_free(account->host);
}

/* The catalog leaves out what comes through roles. So each privilege is tried on a table that does not exist:
 * the server checks the right before it looks for the table, and nothing can change. */
bool target_find_missing_privileges(Target *target, GString *missing, Finding **refusal, Finding **why)
{
    static const struct {
        const char *privilege, *statement;
    } trials[] = {
        { "SELECT", "SELECT 1 FROM {}" },
        { "INSERT", "INSERT INTO {} VALUES ()" },
        { "UPDATE", "UPDATE {} SET c = 1" },
        { "DELETE", "DELETE FROM {}" },
        { "CREATE", "CREATE TABLE {} LIKE _ctsync_absent_model" },
        { "ALTER", "ALTER TABLE {} ADD c INT" },
        { "INDEX", "CREATE INDEX c ON {} (c)" },
        { "DROP", "DROP TABLE {}" },
    };
    g_autofree char *table = g_strdup_printf("_ctsync_absent_%08x", g_random_int());
    for (size_t i = 0; i < G_N_ELEMENTS(trials); i++) {
        g_autofree char *sql = mysql_format(trials[i].statement, table);
        g_autoptr(Finding) failure = NULL;
        if (myconn_execute(target->connection, sql, &failure))
            continue;
        if (!myconn_alive(target->connection))
            return fail(why, g_steal_pointer(&failure));
        if (failure->code != TABLE_ACCESS_DENIED)
            continue;
        g_string_append_printf(missing, "%s%s", missing->len ? ", " : "", trials[i].privilege);
        fail(refusal, g_steal_pointer(&failure));
    }
    return true;
}

char *ddl_create_database(const char *database)
{
    return mysql_format("CREATE DATABASE IF NOT EXISTS {} CHARACTER SET utf8mb4;", database);
}

char *ddl_create_user(const TargetAccount *account)
{
    return mysql_format("CREATE USER IF NOT EXISTS {}@{} IDENTIFIED BY " PASSWORD_BLANK "{r};", account->user,
                        account->host, account->requires_tls ? " REQUIRE SSL" : "");
}

char *ddl_drop_user(const TargetAccount *account)
{
    return mysql_format("DROP USER {}@{};", account->user, account->host);
}

char *ddl_grant(const TargetAccount *account, const char *privileges, const char *database)
{
    g_autofree char *pattern = grant_pattern(account, database);
    return mysql_format("GRANT {r} ON {}.* TO {}@{};", privileges, pattern, account->user, account->host);
}

char *ddl_set_variable(const TargetInfo *server, const char *name, int64_t value)
{
    return mysql_format("SET {r} {r} = {d};", is_mariadb(server) ? "GLOBAL" : "PERSIST", name, value);
}

/* The offset of the first such text outside quotes, or of the end. */
static size_t find_unquoted(const char *sql, const char *text)
{
    char quote = '\0';
    const char *at = sql;
    for (; *at && (quote || !g_str_has_prefix(at, text)); at++) {
        if (*at == '\\' && quote && quote != '`' && at[1])
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && strchr("'\"`", *at))
            quote = *at;
    }
    return (size_t)(at - sql);
}

static bool run_statement(Target *target, const char *shown, const char *password, Finding **why)
{
    size_t blank = find_unquoted(shown, PASSWORD_BLANK);
    bool secret = password && shown[blank];
    g_autoptr(GString) sent = g_string_new(shown);
    if (secret)
        mysql_append(g_string_truncate(sent, blank), "{s}{r}", password,
                     shown + blank + strlen(PASSWORD_BLANK));
    MysqlStatement statement = { .sql = sent->str, .length = sent->len, .shown = shown, .slow = true };
    Finding *failure = NULL;
    if (myconn_run(target->connection, &statement, &failure))
        return true;
    /* A syntax error quotes the rest of the statement. */
    if (secret && failure->code == SYNTAX_ERROR)
        text_replace(&failure->evidence, g_strdup_printf("Error %d", failure->code));
    return fail(why, failure);
}

bool target_run_statements(Target *target, const char *sql, const char *password, Finding **why)
{
    if (!myconn_check_writable(target->connection, why))
        return false;
    while (*(sql += strspn(sql, "; \t\r\n"))) {
        size_t length = find_unquoted(sql, ";");
        g_autofree char *statement = g_strndup(sql, length);
        if (!run_statement(target, statement, password, why))
            return false;
        sql += length;
    }
    return true;
}
