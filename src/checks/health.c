/* The source health view: what tracking costs, and whether ctsync is in anyone's way. */
#include "checks/pipeline.h"

#include "common/text.h"
#include "config/names.h"
#include "source/sqlserver/ct/retention.h"
#include "source/sqlserver/ct/status.h"
#include "source/sqlserver/health.h"
#include "source/sqlserver/setup/context.h"

#include <glib/gi18n.h>

static json_t *number(const Rows *rows, size_t row, size_t column)
{
    return rows_text(rows, row, column) ? json_integer(rows_int(rows, row, column, 0)) : json_null();
}

static void add_unknown(json_t *health, const char *what, char *grant)
{
    json_array_append_new(json_object_get(health, "unknown"),
                          json_pack("{so so}", "what", text_to_json(what), "grant", text_to_json(grant)));
    g_free(grant);
}

/* Sets the two members from the side table of that owner, and returns whether the login sees it. */
static bool set_size(json_t *object, const char *rows_key, const char *bytes_key, const Rows *sides,
                     GHashTable *owners, const char *owner)
{
    void *found = NULL;
    bool seen = sides && g_hash_table_lookup_extended(owners, owner, NULL, &found);
    size_t row = GPOINTER_TO_SIZE(found);
    json_object_set_new(object, rows_key, seen ? number(sides, row, SIDE_TABLE_ROWS) : json_null());
    json_object_set_new(object, bytes_key, seen ? number(sides, row, SIDE_TABLE_BYTES) : json_null());
    return seen;
}

static bool add_tables(json_t *health, Source *source, const DatabaseState *database, const char *user,
                       Finding **why)
{
    g_autoptr(Rows) tables = source_read_tracked_tables(source, why);
    if (!tables)
        return false;
    g_autoptr(Rows) sides = source_read_side_tables(source, NULL);
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t row = 0; sides && row < rows_count(sides); row++)
        if (rows_text(sides, row, SIDE_TABLE_OWNER))
            g_hash_table_insert(owners, (char *)rows_text(sides, row, SIDE_TABLE_OWNER),
                                GSIZE_TO_POINTER(row));

    bool seen = set_size(json_object_get(health, "commit_table"), "rows", "bytes", sides, owners, "0");
    for (size_t row = 0; row < rows_count(tables); row++) {
        g_autofree char *name =
            table_name_format(rows_text(tables, row, TRACKED_SCHEMA), rows_text(tables, row, TRACKED_TABLE));
        json_t *table = json_pack("{so so so so}", "name", text_to_json(name), "min_valid_version",
                                  number(tables, row, TRACKED_MIN_VALID), "begin_version",
                                  number(tables, row, TRACKED_BEGIN), "cleanup_version",
                                  number(tables, row, TRACKED_CLEANUP));
        seen &= set_size(table, "side_rows", "side_bytes", sides, owners, rows_text(tables, row, TRACKED_ID));
        json_array_append_new(json_object_get(health, "tables"), table);
    }
    if (!seen && database->tracked && !database->sees_everything)
        add_unknown(health, _("The login cannot see the size of every change table."),
                    tsql_grant(RIGHT_VIEW_DEFINITION, &(Securable){ 0 }, NULL, user));
    return true;
}

static bool add_sessions(json_t *health, Source *source, const char *login, const char *user, Finding **why)
{
    bool visible = false;
    if (!source_sees_sessions(source, &visible, why))
        return false;
    if (!visible) {
        bool azure = source_is_azure_database(source);
        add_unknown(health, _("The login cannot see other sessions, or who blocks whom."),
                    tsql_grant_view_state(azure, azure ? user : login));
        return true;
    }
    g_autoptr(Rows) rows = source_read_sessions(source, why);
    for (size_t row = 0; rows && row < rows_count(rows); row++)
        json_array_append_new(json_object_get(health, "sessions"),
                              json_pack("{so so so so sI so so}", "spid", number(rows, row, SESSION_SPID),
                                        "program", text_to_json(rows_text(rows, row, SESSION_PROGRAM)),
                                        "status", text_to_json(rows_text(rows, row, SESSION_STATUS)),
                                        "statement", text_to_json(rows_text(rows, row, SESSION_STATEMENT)),
                                        "blocked_by", (json_int_t)rows_int(rows, row, SESSION_BLOCKED_BY, 0),
                                        "blocking", number(rows, row, SESSION_BLOCKING),
                                        "transaction_seconds",
                                        number(rows, row, SESSION_TRANSACTION_SECONDS)));
    return rows != NULL;
}

json_t *source_health(const Config *config, Cancel *cancel, Finding **why)
{
    g_autoptr(Source) source = tds_connect(&config->source, "health", cancel, why);
    CtClock clock;
    DatabaseState database;
    if (!source || !ct_read_clock(source, &clock, why) || !source_read_database(source, &database, why))
        return NULL;
    g_autofree char *user = source_user_name(source, why);
    g_autoptr(json_t) health =
        json_pack("{so so sb so s{} s[] s[] s[] s[]}", "retention_minutes",
                  database.tracked ? json_integer(database.retention_minutes) : json_null(), "auto_cleanup",
                  database.tracked ? json_boolean(database.auto_cleanup) : json_null(), "snapshot_isolation",
                  database.snapshot_allowed, "version",
                  clock.version == NO_VERSION ? json_null() : json_integer(clock.version), "commit_table",
                  "tables", "sessions", "unknown", "findings");
    if (!user || !add_tables(health, source, &database, user, why) ||
        !add_sessions(health, source, config->source.user, user, why))
        return NULL;
    g_autoptr(Finding) cleanup = check_cleanup(source, config, &database);
    if (cleanup)
        json_array_append_new(json_object_get(health, "findings"), finding_to_json(cleanup));
    return g_steal_pointer(&health);
}
