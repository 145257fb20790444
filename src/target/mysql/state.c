#include "target/mysql/state.h"

#include "common/sql_format.h"
#include "target/mysql/row_errors.h"

#include <glib/gi18n.h>

#define STATE_FORMAT 1
#define ERROR_NO_SUCH_TABLE 1146

#define TABLE_OPTIONS " ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

static const char *const definitions[] = {
    "CREATE TABLE IF NOT EXISTS _ctsync_pipelines (pipeline VARCHAR(64) NOT NULL PRIMARY KEY, "
    "format INT NOT NULL, epoch BIGINT NOT NULL)" TABLE_OPTIONS,
    "CREATE TABLE IF NOT EXISTS _ctsync_versions (pipeline VARCHAR(64) NOT NULL PRIMARY KEY, "
    "version BIGINT NOT NULL, current_at BIGINT NOT NULL)" TABLE_OPTIONS,
    "CREATE TABLE IF NOT EXISTS _ctsync_entities (pipeline VARCHAR(64) NOT NULL, entity VARCHAR(520) NOT "
    "NULL, "
    "target_table VARCHAR(64) NULL, version BIGINT NOT NULL DEFAULT -1, follows TINYINT NOT NULL DEFAULT 0, "
    "current_at BIGINT NOT NULL DEFAULT 0, inserts BIGINT NOT NULL DEFAULT 0, updates BIGINT NOT NULL "
    "DEFAULT 0, "
    "deletes BIGINT NOT NULL DEFAULT 0, applied_at BIGINT NOT NULL DEFAULT 0, "
    "copied_rows BIGINT NOT NULL DEFAULT 0, copied_to BLOB NULL, details LONGTEXT NULL, "
    "PRIMARY KEY (pipeline, entity), UNIQUE KEY target_table (target_table))" TABLE_OPTIONS,
    "CREATE TABLE IF NOT EXISTS _ctsync_wishes (id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, "
    "pipeline VARCHAR(64) NOT NULL, command LONGTEXT NOT NULL)" TABLE_OPTIONS,
    "CREATE TABLE IF NOT EXISTS _ctsync_writers (pipeline VARCHAR(64) NOT NULL PRIMARY KEY, "
    "digest TEXT NOT NULL)" TABLE_OPTIONS,
};

static bool execute_owned(Target *target, char *sql, Finding **why)
{
    g_autofree char *owned = sql;
    return target_execute(target, owned, why);
}

static Rows *query_owned(Target *target, char *sql, Finding **why)
{
    g_autofree char *owned = sql;
    return target_query(target, owned, why);
}

/* Before the first run there are no tables, which reads as no rows. */
static Rows *read_state(Target *target, char *sql, Finding **why)
{
    g_autoptr(Finding) failure = NULL;
    Rows *rows = query_owned(target, sql, &failure);
    if (failure && failure->code == ERROR_NO_SUCH_TABLE)
        return rows_new(1);
    if (failure)
        fail(why, g_steal_pointer(&failure));
    return rows;
}

static bool create_tables(Target *target, Finding **why)
{
    g_autoptr(Rows) present = target_query(
        target,
        "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name IN "
        "('_ctsync_pipelines', '_ctsync_versions', '_ctsync_entities', '_ctsync_wishes', '_ctsync_writers')",
        why);
    if (!present)
        return false;
    bool complete = rows_int(present, 0, 0, 0) == G_N_ELEMENTS(definitions);
    for (size_t i = 0; !complete && i < G_N_ELEMENTS(definitions); i++)
        if (!target_execute(target, definitions[i], why))
            return false;
    return true;
}

static bool check_format(Target *target, const char *pipeline, Finding **why)
{
    g_autoptr(Rows) row = read_state(
        target, mysql_format("SELECT format FROM _ctsync_pipelines WHERE pipeline = {s}", pipeline), why);
    if (!row || rows_count(row) == 0 || rows_int(row, 0, 0, 0) == STATE_FORMAT)
        return row != NULL;
    Finding *finding = finding_new(FINDING_STATE_FORMAT,
                                   _("The saved state has format %s, and this ctsync reads format %d."),
                                   rows_text(row, 0, 0), STATE_FORMAT);
    return fail(why, finding_advice(finding, _("Run the release of ctsync that wrote it, or a later one.")));
}

bool state_create(Target *target, const char *pipeline, Finding **why)
{
    return target_check_writable(target, why) && check_format(target, pipeline, why) &&
           create_tables(target, why) &&
           execute_owned(
               target,
               mysql_format("INSERT INTO _ctsync_pipelines (pipeline, format, epoch) VALUES ({s}, {d}, 0) "
                            "ON DUPLICATE KEY UPDATE epoch = epoch",
                            pipeline, (int64_t)STATE_FORMAT),
               why);
}

static EntityRecord *read_record(const Rows *rows, size_t row, const char *pipeline, Finding **why)
{
    g_autoptr(EntityRecord) record = record_new(rows_text(rows, row, 0));
    record->target = g_strdup(rows_text(rows, row, 1));
    record->position.version = rows_int(rows, row, 2, NO_VERSION);
    record->current_at = rows_int(rows, row, 3, 0);
    record->follows = rows_int(rows, row, 4, 0);
    if (record->follows) {
        record->position.version = MAX(record->position.version, rows_int(rows, row, 5, NO_VERSION));
        record->current_at = MAX(record->current_at, rows_int(rows, row, 6, 0));
    }
    record->inserts = rows_int(rows, row, 7, 0);
    record->updates = rows_int(rows, row, 8, 0);
    record->deletes = rows_int(rows, row, 9, 0);
    record->applied_at = rows_int(rows, row, 10, 0);
    record->copied_rows = rows_int(rows, row, 11, 0);
    Cell key = rows_cell(rows, row, 12);
    record->copied_to = key.data ? g_bytes_new(key.data, key.length) : NULL;
    if (rows_text(rows, row, 13) && record_read_details(record, rows_text(rows, row, 13)))
        return g_steal_pointer(&record);

    Finding *finding =
        finding_new(FINDING_STATE_DAMAGED, _("The saved state of %s cannot be read."), record->entity);
    finding_advice(finding, _("Delete its row, then start the entity with a full copy."));
    fail(why, finding_fix(finding, FIX_ON_TARGET,
                          mysql_format("DELETE FROM _ctsync_entities WHERE pipeline = {s} AND entity = {s};",
                                       pipeline, record->entity)));
    return NULL;
}

static GPtrArray *load_records(Target *target, const char *pipeline, const char *entity, Finding **why)
{
    g_autofree char *only = mysql_format(entity ? " AND e.entity = {s}" : "", entity);
    g_autoptr(Rows) rows = read_state(
        target,
        mysql_format(
            "SELECT e.entity, e.target_table, e.version, e.current_at, e.follows, v.version, v.current_at, "
            "e.inserts, e.updates, e.deletes, e.applied_at, e.copied_rows, e.copied_to, e.details "
            "FROM _ctsync_entities AS e LEFT JOIN _ctsync_versions AS v ON v.pipeline = e.pipeline "
            "WHERE e.pipeline = {s}{r} ORDER BY e.entity",
            pipeline, only),
        why);
    if (!rows)
        return NULL;
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    for (size_t i = 0; i < rows_count(rows); i++) {
        EntityRecord *record = read_record(rows, i, pipeline, why);
        if (!record)
            return NULL;
        g_ptr_array_add(records, record);
    }
    return g_steal_pointer(&records);
}

GPtrArray *state_load(Target *target, const char *pipeline, Finding **why)
{
    return check_format(target, pipeline, why) ? load_records(target, pipeline, NULL, why) : NULL;
}

bool state_load_one(Target *target, const char *pipeline, const char *entity, EntityRecord **record,
                    Finding **why)
{
    g_autoptr(GPtrArray) records = load_records(target, pipeline, entity, why);
    *record = records && records->len ? g_ptr_array_steal_index(records, 0) : NULL;
    return records != NULL;
}

bool state_find_claim(Target *target, const char *pipeline, const char *entity, const char *table,
                      Finding **clash, Finding **why)
{
    g_autoptr(Rows) owner =
        read_state(target,
                   mysql_format("SELECT pipeline, entity FROM _ctsync_entities WHERE "
                                "target_table = {s} AND NOT (pipeline = {s} AND entity = {s})",
                                table, pipeline, entity),
                   why);
    *clash = NULL;
    if (!owner || rows_count(owner) == 0)
        return owner != NULL;
    *clash = finding_new(FINDING_TARGET_CLAIMED,
                         _("The target table %s already belongs to %s in the pipeline %s."), table,
                         rows_text(owner, 0, 1), rows_text(owner, 0, 0));
    g_autofree char *release =
        mysql_format("UPDATE _ctsync_entities SET target_table = NULL WHERE target_table = {s};", table);
    finding_advice(finding_entity(*clash, entity),
                   _("Give this entity another target, or remove the other one from its pipeline. If that "
                     "pipeline will never run again, release the table with: %s"),
                   release);
    return true;
}

bool state_add_wish(Target *target, const char *pipeline, const json_t *command, Finding **why)
{
    g_autofree char *text = json_dumps(command, JSON_COMPACT);
    return state_create(target, pipeline, why) &&
           execute_owned(target,
                         mysql_format("INSERT INTO _ctsync_wishes (pipeline, command) VALUES ({s}, {s})",
                                      pipeline, text),
                         why);
}

static void wish_free(void *data)
{
    Wish *wish = data;
    json_decref(wish->command);
    g_free(wish);
}

GPtrArray *state_load_wishes(Target *target, const char *pipeline, Finding **why)
{
    g_autoptr(Rows) rows = read_state(
        target,
        mysql_format("SELECT id, command FROM _ctsync_wishes WHERE pipeline = {s} ORDER BY id", pipeline),
        why);
    if (!rows)
        return NULL;
    GPtrArray *wishes = g_ptr_array_new_with_free_func(wish_free);
    for (size_t i = 0; i < rows_count(rows); i++) {
        Wish wish = { rows_int(rows, i, 0, 0), json_loads(rows_text(rows, i, 1), 0, NULL) };
        g_ptr_array_add(wishes, g_memdup2(&wish, sizeof wish));
    }
    return wishes;
}

bool state_drop_wish(Target *target, int64_t id, Finding **why)
{
    return execute_owned(target, mysql_format("DELETE FROM _ctsync_wishes WHERE id = {d}", id), why);
}

bool state_read_epoch(Target *target, const char *pipeline, int64_t *epoch, Finding **why)
{
    g_autoptr(Rows) row = read_state(
        target, mysql_format("SELECT epoch FROM _ctsync_pipelines WHERE pipeline = {s}", pipeline), why);
    *epoch = row && rows_count(row) ? rows_int(row, 0, 0, 0) : 0;
    return row != NULL;
}

bool state_save_writer(Target *target, const char *pipeline, const json_t *digest, Finding **why)
{
    g_autofree char *text = json_dumps(digest, JSON_COMPACT);
    return execute_owned(
        target,
        mysql_format("REPLACE INTO _ctsync_writers (pipeline, digest) VALUES ({s}, {s})", pipeline, text),
        why);
}

bool state_load_writer(Target *target, const char *pipeline, json_t **digest, Finding **why)
{
    g_autoptr(Rows) row = read_state(
        target, mysql_format("SELECT digest FROM _ctsync_writers WHERE pipeline = {s}", pipeline), why);
    *digest = row && rows_count(row) ? json_loads(rows_text(row, 0, 0), 0, NULL) : NULL;
    return row != NULL;
}

static char *key_literal(GBytes *key)
{
    if (!key)
        return g_strdup("NULL");
    gsize length;
    const guchar *bytes = g_bytes_get_data(key, &length);
    g_autofree char *text = g_base64_encode(bytes, length);
    return mysql_format("FROM_BASE64({s})", text);
}

static bool update_entity(Target *target, const char *pipeline, const EntityRecord *record, const char *more,
                          Finding **why)
{
    return execute_owned(
        target,
        mysql_format(
            "UPDATE _ctsync_entities SET version = {d}, follows = {d}, current_at = {d}, inserts = {d}, "
            "updates = {d}, deletes = {d}, applied_at = {d}{r} WHERE pipeline = {s} AND entity = {s}",
            record->position.version, (int64_t)record->follows, record->current_at, record->inserts,
            record->updates, record->deletes, record->applied_at, more, pipeline, record->entity),
        why);
}

bool state_save_position(Target *target, const char *pipeline, const EntityRecord *record, Finding **why)
{
    return update_entity(target, pipeline, record, "", why);
}

bool state_save(Target *target, const char *pipeline, const EntityRecord *record, Finding **why)
{
    g_autofree char *details = record_write_details(record), *key = key_literal(record->copied_to);
    g_autofree char *more =
        mysql_format(", target_table = {s}, copied_rows = {d}, copied_to = {r}, details = {s}",
                     record->target, record->copied_rows, key, details);
    /* Not one upsert: on a claimed table it would overwrite the other pipeline's row. */
    g_autoptr(Finding) failure = NULL;
    if (execute_owned(target,
                      mysql_format("INSERT INTO _ctsync_entities (pipeline, entity) VALUES ({s}, {s}) "
                                   "ON DUPLICATE KEY UPDATE entity = entity",
                                   pipeline, record->entity),
                      &failure) &&
        update_entity(target, pipeline, record, more, &failure))
        return true;
    Finding *clash = NULL;
    if (failure->code == MYSQL_DUPLICATE_ENTRY)
        state_find_claim(target, pipeline, record->entity, record->target, &clash, NULL);
    return fail(why, clash ? clash : g_steal_pointer(&failure));
}

bool state_save_copied(Target *target, const char *pipeline, const char *entity, GBytes *key, int64_t rows,
                       Finding **why)
{
    g_autofree char *literal = key_literal(key);
    return execute_owned(target,
                         mysql_format("UPDATE _ctsync_entities SET copied_to = {r}, copied_rows = {d} "
                                      "WHERE pipeline = {s} AND entity = {s} AND copied_rows < {d}",
                                      literal, rows, pipeline, entity, rows),
                         why);
}

bool state_save_version(Target *target, const char *pipeline, int64_t version, int64_t current_at,
                        Finding **why)
{
    return execute_owned(
        target,
        mysql_format("INSERT INTO _ctsync_versions (pipeline, version, current_at) VALUES ({s}, {d}, {d}) "
                     "ON DUPLICATE KEY UPDATE version = {d}, current_at = {d}",
                     pipeline, version, current_at, version, current_at),
        why);
}

bool state_forget(Target *target, const char *pipeline, const char *entity, Finding **why)
{
    return execute_owned(
        target,
        mysql_format("DELETE FROM _ctsync_entities WHERE pipeline = {s} AND entity = {s}", pipeline, entity),
        why);
}
