/* Runs the contract suites against the servers of the pipeline file that is the program's argument. The
 * source is arranged as the user in CTSYNC_ADMIN_USER, and has to be the lab's simulator for an expiry or a
 * deadlock. */
#include "common/text.h"
#include "db/tds/connection.h"
#include "source/source.h"
#include "target/target.h"
#include "tests/contract/driver.h"

#include <signal.h>

static Config *config;
static TdsConnection *admin;

Config *driver_start(int argc, char **argv)
{
    if (argc != 2)
        g_error("usage: %s PIPELINE-FILE", argv[0]);
    GError *error = NULL;
    config = config_load(argv[1], &error);
    if (!config || !endpoint_resolve_password(&config->source, &error) ||
        !endpoint_resolve_password(&config->target, &error))
        g_error("%s", error->message);
    signal(SIGPIPE, SIG_IGN); /* as ctsync does */
    source_library_init();
    target_library_init();
    return config_ref(config);
}

void driver_stop(void)
{
    g_clear_pointer(&admin, tds_close);
    g_clear_pointer(&config, config_unref);
}

static void run(const char *format, ...) G_GNUC_PRINTF(1, 2);

static void run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    Finding *why = NULL;
    if (!admin) {
        g_auto(Endpoint) endpoint = { 0 };
        endpoint_copy(&endpoint, &config->source);
        text_replace(&endpoint.user, g_strdup(g_getenv("CTSYNC_ADMIN_USER")));
        text_replace(&endpoint.password, g_strdup(g_getenv("CTSYNC_ADMIN_PASSWORD")));
        admin = tds_connect(&endpoint, "contract", NULL, &why);
    }
    if (!admin || !tds_execute(admin, sql, &why))
        g_error("%s: %s %s", sql, why->cause, why->evidence ? why->evidence : "");
}

void driver_create(const char *table, bool tracked)
{
    run("DROP TABLE IF EXISTS dbo.%s", table);
    run("CREATE TABLE dbo.%s (id int PRIMARY KEY, v bigint)", table);
    if (tracked)
        run("ALTER TABLE dbo.%s ENABLE CHANGE_TRACKING", table);
    /* ALTER is for a feed that activates the table. */
    run("GRANT SELECT, VIEW CHANGE TRACKING%s ON dbo.%s TO [%s]", tracked ? "" : ", ALTER", table,
        config->source.user);
}

void driver_insert(const char *table, int first, int last, int v)
{
    run("INSERT INTO dbo.%s (id, v) SELECT value, %d FROM GENERATE_SERIES(%d, %d)", table, v, first, last);
}

void driver_update(const char *table, int first, int last, int v)
{
    run("UPDATE dbo.%s SET v = %d WHERE id BETWEEN %d AND %d", table, v, first, last);
}

void driver_delete(const char *table, int first, int last)
{
    run("DELETE FROM dbo.%s WHERE id BETWEEN %d AND %d", table, first, last);
}

void driver_truncate(const char *table)
{
    run("TRUNCATE TABLE dbo.%s", table);
}

void driver_expire(const char *table)
{
    run("EXEC sim.cleanup @table = 'dbo.%s'", table);
}

void driver_add_column(const char *table)
{
    run("ALTER TABLE dbo.%s ADD added int", table);
}

void driver_deadlock(const char *table)
{
    run("EXEC sim.on_read @table = 'dbo.%s', @reads = 'changes', @action = 'error', @error = 1205, @severity "
        "= 13",
        table);
}
