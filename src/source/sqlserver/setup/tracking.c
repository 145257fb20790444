/* The steps that turn Change Tracking on: the server, the database and the tables. */
#include "source/sqlserver/setup/setup.h"

#include "checks/fixes.h"
#include "common/text.h"
#include "config/names.h"
#include "source/sqlserver/ct/findings.h"
#include "source/sqlserver/ct/retention.h"
#include "source/sqlserver/health.h"

#include <glib/gi18n.h>

#define LOWEST_COMPATIBILITY 90

GPtrArray *check_source_server(Source *source)
{
    const TdsInfo *info = tds_info(source);
    GPtrArray *findings = findings_new();
    findings_add(findings, SEVERITY_OK,
                 finding_new(FINDING_SOURCE_VERSION, _("The source is SQL Server %s, %s."), info->version,
                             info->edition));
    return findings;
}

static void check_retention(GPtrArray *findings, const Config *config, const DatabaseState *state)
{
    g_autofree char *present = text_duration(state->retention_minutes * 60);
    findings_add(findings, SEVERITY_OK,
                 finding_new(FINDING_TRACKING_ON_DATABASE,
                             _("Change Tracking is on, and keeps changes for %s."), present));
    if (config->retention_minutes == 0 || config->retention_minutes == state->retention_minutes)
        return;
    g_autofree char *wanted = text_duration((int64_t)config->retention_minutes * 60);
    Finding *finding = findings_add(findings, SEVERITY_TIP,
                                    finding_new(FINDING_RETENTION_DIFFERS,
                                                _("Changes are kept for %s, but the pipeline asks for %s."),
                                                present, wanted));
    finding_advice(
        finding, "%s",
        config->retention_minutes > state->retention_minutes
            ? _("A longer retention survives a longer stop, and takes more space.")
            : _("The retention holds for every reader of this database. One that is further behind than "
                "the new retention has to copy its tables again."));
    finding_fix(finding, FIX_ON_SOURCE,
                tsql_set_retention(config->source.database, config->retention_minutes));
    finding_undo(finding, tsql_set_retention(config->source.database, state->retention_minutes));
}

static void check_snapshots(GPtrArray *findings, const Config *config, const DatabaseState *state)
{
    g_autoptr(Finding) guarantee = finding_guarantee(config, state->snapshot_allowed);
    if (state->snapshot_allowed || !config->snapshot_isolation) {
        g_ptr_array_add(findings, g_steal_pointer(&guarantee));
        return;
    }
    g_auto(SetupStep) change = change_allow_snapshots(config);
    Finding *step = finding_new(FINDING_SNAPSHOT_ISOLATION_OFF,
                                _("Snapshot isolation keeps tables consistent with each other in MySQL."));
    findings_add(findings, SEVERITY_TIP,
                 finding_change(finding_advice(step, "%s", guarantee->advice), &change));
}

static void check_compatibility(GPtrArray *findings, const Config *config, const DatabaseState *state)
{
    if (state->compatibility_level >= LOWEST_COMPATIBILITY) {
        findings_add(findings, SEVERITY_OK,
                     finding_new(FINDING_COMPATIBILITY_LEVEL, _("The compatibility level is %d."),
                                 state->compatibility_level));
        return;
    }
    Finding *finding = finding_new(FINDING_COMPATIBILITY_TOO_LOW,
                                   _("The compatibility level is %d, and Change Tracking needs %d or more."),
                                   state->compatibility_level, LOWEST_COMPATIBILITY);
    finding_advice(finding,
                   _("Another level can change how the application's queries behave. Test it first."));
    findings_add(findings, SEVERITY_ERROR,
                 finding_fix(finding, FIX_ON_SOURCE, tsql_set_compatibility(config->source.database, 100)));
}

static bool check_alter_right(GPtrArray *findings, Source *source, const Config *config,
                              const DatabaseState *state, Finding **why)
{
    if (state->can_alter) {
        findings_add(findings, SEVERITY_OK,
                     finding_new(FINDING_ALTER_DATABASE_ALLOWED, _("This login may alter the database.")));
        return true;
    }
    g_autofree char *user = source_user_name(source, why);
    if (user && findings_count_steps(findings) > 0)
        findings_add(findings, SEVERITY_WARNING, finding_database_unalterable(config->source.database, user));
    return user != NULL;
}

GPtrArray *check_database(Source *source, const Config *config, Finding **why)
{
    DatabaseState state = { 0 };
    if (source && !source_read_database(source, &state, why))
        return NULL;
    g_autoptr(GPtrArray) findings = findings_new();
    if (source)
        check_compatibility(findings, config, &state);
    if (state.read_only)
        findings_add(
            findings, SEVERITY_ERROR,
            finding_advice(finding_new(FINDING_DATABASE_READ_ONLY, _("The database %s is read-only here."),
                                       config->source.database),
                           _("Change Tracking is set up and read on the primary. Connect to it, or to the "
                             "availability group's listener.")));
    if (state.tracked) {
        check_retention(findings, config, &state);
    } else {
        g_auto(SetupStep) change = change_track_database(config->source.database, config->retention_minutes);
        Finding *finding = finding_change(finding_database_untracked(config), &change);
        if (!source)
            text_replace(&finding->cause, g_strdup(_("The database needs Change Tracking.")));
        findings_add(findings, SEVERITY_ERROR, finding);
    }
    if (state.tracked && !state.auto_cleanup)
        g_ptr_array_add(findings, finding_cleanup_off(config));
    check_snapshots(findings, config, &state);
    if (source && !check_alter_right(findings, source, config, &state, why))
        return NULL;
    return g_steal_pointer(&findings);
}

static Finding *find_obstacle(const SetupTable *each)
{
    const char *name = each->entity->name;
    if (each->missing)
        return finding_advice(
            finding_entity(finding_new(FINDING_TABLE_MISSING, _("%s does not exist."), name), name),
            _("Correct the name, or remove the entity."));
    if (!each->table || each->entity->key || each->table->tracked)
        return NULL;
    if (!table_primary_key(each->table))
        return finding_no_primary_key(each->table);
    return each->table->untrackable ? finding_untrackable(each->table) : NULL;
}

static void add_tracking_step(GPtrArray *findings, const Config *config, const SetupTable *each)
{
    g_auto(SetupStep) change = change_track_table(config, &each->on, "");
    Finding *finding = finding_change(finding_table_untracked(config, &each->on), &change);
    if (!each->table)
        text_replace(&finding->cause, g_strdup_printf(_("%s needs Change Tracking, for which it must have a "
                                                        "primary key."),
                                                      each->entity->name));
    findings_add(findings, SEVERITY_ERROR, finding);
}

GPtrArray *check_tracking(Source *source, const Config *config, const GPtrArray *entities, Finding **why)
{
    g_auto(SetupContext) context = { 0 };
    if (!setup_context_read(&context, source, entities, why))
        return NULL;
    g_autofree char *user = source ? source_user_name(source, why) : NULL;
    if (source && !user)
        return NULL;
    GPtrArray *findings = findings_new();
    GPtrArray *steps = findings_new();
    unsigned long tracked = 0;
    for (const SetupTable *each = context.tables; each < context.tables + context.count; each++) {
        Finding *obstacle = find_obstacle(each);
        if (obstacle) {
            g_ptr_array_add(findings, obstacle);
        } else if (each->table && each->table->tracked) {
            tracked++;
        } else if (!each->entity->key) {
            add_tracking_step(steps, config, each);
            if (each->table && !each->table->can_alter)
                findings_add(findings, SEVERITY_WARNING, finding_table_unalterable(&each->on, user));
        }
    }
    if (tracked > 0)
        findings_add(findings, SEVERITY_OK,
                     finding_new(FINDING_TRACKING_ON_TABLES,
                                 ngettext("%lu table is tracked.", "%lu tables are tracked.", tracked),
                                 tracked));
    g_ptr_array_extend_and_steal(findings, steps);
    return findings;
}

bool estimate_copy(Source *source, const GPtrArray *entities, CopySize *size, Finding **why)
{
    g_autoptr(Rows) rows = source_read_table_sizes(source, why);
    if (!rows)
        return false;
    g_autoptr(GHashTable) chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < entities->len; i++)
        g_hash_table_add(chosen, g_utf8_casefold(((const EntityConfig *)entities->pdata[i])->name, -1));
    *size = (CopySize){ 0 };
    for (size_t row = 0; row < rows_count(rows); row++) {
        g_autofree char *name =
            table_name_format(rows_text(rows, row, SIZE_SCHEMA), rows_text(rows, row, SIZE_TABLE));
        g_autofree char *folded = g_utf8_casefold(name, -1);
        if (!g_hash_table_contains(chosen, folded))
            continue;
        size->rows += rows_int(rows, row, SIZE_ROWS, 0);
        size->bytes += rows_int(rows, row, SIZE_BYTES, 0);
    }
    return true;
}
