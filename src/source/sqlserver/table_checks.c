#include "source/sqlserver/table_checks.h"

#include "checks/fixes.h"
#include "common/text.h"
#include "config/names.h"
#include "source/sqlserver/ct/findings.h"
#include "source/sqlserver/hidden_data.h"
#include "source/sqlserver/setup/permissions.h"

#include <glib/gi18n.h>

#define PERMISSION_DENIED 229

/* The user to name in a grant. */
static char *grantee(Source *source, const Config *config)
{
    char *user = source_user_name(source, NULL);
    return user ? user : g_strdup(config->source.user);
}

static Finding *failure_of(Source *source, const char *sql)
{
    Finding *failure = NULL;
    source_execute(source, sql, &failure);
    return failure;
}

static Finding *table_read_failure(Source *source, const Securable *table, const GPtrArray *columns)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    tsql_append_table_read(sql, table, columns);
    return failure_of(source, sql->str);
}

static Finding *changes_read_failure(Source *source, const Securable *table)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    tsql_append_changes_read(sql, table, G_MAXINT32);
    return failure_of(source, sql->str);
}

/* Takes the failure. One that is not the server's refusal says nothing about the table. */
static Finding *with_refusal(Finding *finding, Finding *failure)
{
    if (failure && failure->code && failure->remedy == REMEDY_FIX)
        finding_words(finding, failure);
    finding_free(failure);
    return finding;
}

static Finding *finding_select_denied(const char *name, const char *user)
{
    return finding_advice(
        finding_new(FINDING_SELECT_DENIED, _("%s may not read %s."), user, name),
        _("If this persists after the grant, a DENY on the schema or for a role overrides it."));
}

/* The catalog hides a table from whoever has no right to it, but a read tells the two cases apart. */
static Finding *explain_unseen_table(Source *source, const Config *config, const EntityConfig *entity)
{
    Securable on = { entity->schema, entity->table, false };
    g_autofree char *user = grantee(source, config);
    Finding *failure = table_read_failure(source, &on, NULL);
    if (!failure)
        return finding_grant(finding_new(FINDING_TABLE_MISSING,
                                         _("%s may read %s, but may not see its columns."), user,
                                         entity->name),
                             RIGHT_VIEW_DEFINITION, &on, NULL, user);
    Finding *finding =
        failure->code == PERMISSION_DENIED
            ? finding_select_denied(entity->name, user)
            : finding_advice(
                  finding_new(FINDING_TABLE_MISSING, _("%s does not exist, or %s has no right to it."),
                              entity->name, user),
                  _("Correct the name, bring the table back, or remove the entity. A table that was "
                    "created again needs its grants again."));
    g_autofree char *rows = tsql_grant(RIGHT_SELECT, &on, NULL, user);
    g_autofree char *changes = entity->key ? NULL : tsql_grant(RIGHT_VIEW_CHANGES, &on, NULL, user);
    return with_refusal(finding_fix(finding, FIX_ON_SOURCE, g_strjoin("\n", rows, changes, NULL)), failure);
}

static bool is_listed(GStrv names, const char *name)
{
    g_autofree char *folded = names ? g_utf8_casefold(name, -1) : NULL;
    for (; names && *names; names++) {
        g_autofree char *listed = g_utf8_casefold(*names, -1);
        if (g_str_equal(listed, folded))
            return true;
    }
    return false;
}

GPtrArray *table_wanted_columns(const EntityConfig *entity, const Table *table)
{
    GPtrArray *wanted = g_ptr_array_new();
    for (guint i = 0; i < table->columns->len; i++) {
        Column *column = table->columns->pdata[i];
        if (!is_listed(entity->exclude_columns, column->name))
            g_ptr_array_add(wanted, column);
    }
    return wanted;
}

static Finding *check_readable(Source *source, const Config *config, const EntityConfig *entity,
                               const Table *table, const GPtrArray *wanted)
{
    g_autoptr(GPtrArray) denied = g_ptr_array_new();
    for (guint i = 0; i < wanted->len; i++)
        if (!((const Column *)wanted->pdata[i])->readable)
            g_ptr_array_add(denied, wanted->pdata[i]);
    if (denied->len == 0)
        return NULL;
    Securable on = table_securable(table);
    g_autofree char *user = grantee(source, config);
    Finding *finding = finding_select_denied(entity->name, user);
    /* Rights that someone narrowed to columns stay narrow. */
    bool by_column = denied->len < wanted->len;
    if (by_column)
        finding_advice(finding, _("Grant the columns that are missing, or list them in exclude_columns."));
    finding_grant(finding, RIGHT_SELECT, &on, by_column ? denied : NULL, user);
    return with_refusal(finding, table_read_failure(source, &on, denied));
}

static Finding *find_row_obstacle(Source *source, const Config *config, const EntityConfig *entity,
                                  const Table *table)
{
    if (!table)
        return explain_unseen_table(source, config, entity);
    if (!entity->key && !table_primary_key(table)) {
        Securable on = table_securable(table);
        return with_refusal(finding_no_primary_key(table), changes_read_failure(source, &on));
    }
    g_autoptr(GPtrArray) wanted = table_wanted_columns(entity, table);
    Finding *finding = check_readable(source, config, entity, table, wanted);
    return finding ? finding : check_hidden_data(source, entity, table, wanted);
}

Finding *check_table_rows(Source *source, const Config *config, const EntityConfig *entity,
                          const Table *table)
{
    Finding *finding = find_row_obstacle(source, config, entity, table);
    return finding ? finding_entity(finding, entity->name) : NULL;
}

static Finding *finding_changes_denied(Source *source, const Config *config, const Securable *on)
{
    g_autofree char *name = table_name_format(on->schema, on->table);
    g_autofree char *user = grantee(source, config);
    Finding *finding =
        finding_new(FINDING_VIEW_CHANGE_TRACKING_DENIED, _("%s may not read the changes of %s."), user, name);
    finding_advice(finding,
                   _("SELECT does not include this right. Nothing is lost if it is granted within the "
                     "retention."));
    return finding_grant(finding_entity(finding, name), RIGHT_VIEW_CHANGES, on, NULL, user);
}

Finding *check_table_changes(Source *source, const Config *config, const Table *table, const FeedHead *clock)
{
    Securable on = table_securable(table);
    Finding *finding = NULL;
    if (!table->tracked && table->untrackable)
        finding = finding_untrackable(table);
    else if (clock->version == NO_VERSION)
        finding = finding_database_untracked(config);
    else if (!table->tracked)
        finding = finding_table_untracked(config, &on);
    else if (!table->can_view_changes)
        finding = finding_changes_denied(source, config, &on);
    return finding ? with_refusal(finding, changes_read_failure(source, &on)) : NULL;
}

static bool activate(Source *source, Finding *step, const SetupStep *change, GPtrArray *ran, Finding **why)
{
    g_autoptr(Finding) owned = finding_change(step, change);
    if (!apply_step(source, owned, NULL, why))
        return false;
    if (ran)
        g_ptr_array_add(ran, g_strdup(change->make));
    return true;
}

bool activate_tracking(Source *source, const Config *config, const Table *table, GPtrArray *ran,
                       Finding **why)
{
    DatabaseState database;
    if (!source_read_database(source, &database, why))
        return false;
    Securable on = table_securable(table);
    g_auto(SetupStep) whole = change_track_database(config->source.database, config->retention_minutes);
    g_auto(SetupStep) single = change_track_table(config, &on, "");
    return (database.tracked || activate(source, finding_database_untracked(config), &whole, ran, why)) &&
           (table->tracked || activate(source, finding_table_untracked(config, &on), &single, ran, why));
}

Finding *check_activation(Source *source, const Config *config, const DatabaseState *database,
                          const Table *table)
{
    if (database->tracked ? table->can_alter : database->can_alter)
        return NULL;
    /* The catalog says that the statement will be refused, so sending it only gets the server's words. */
    Securable on = table_securable(table);
    g_autofree char *user = grantee(source, config);
    g_auto(SetupStep) change =
        database->tracked ? change_track_table(config, &on, user)
                          : change_track_database(config->source.database, config->retention_minutes);
    Finding *finding = database->tracked ? finding_table_unalterable(&on, user)
                                         : finding_database_unalterable(config->source.database, user);
    return with_refusal(finding, failure_of(source, change.make));
}

Finding *finding_target_not_empty(const char *entity, const char *table)
{
    g_autofree char *word = text_shell_word(entity);
    Finding *finding =
        finding_new(FINDING_TARGET_NOT_EMPTY,
                    _("The target table %s already holds rows, and %s was never started."), table, entity);
    finding_advice(finding,
                   _("Say what to do with them, with --existing or the entity's setting existing: merge "
                     "overwrites equal keys and keeps the other rows, mirror deletes those others too, and "
                     "empty deletes all rows first."));
    return finding_fix(finding_entity(finding, entity), FIX_BY_COMMAND,
                       g_strdup_printf("start %s --from copy --existing merge", word));
}

Finding *finding_target_gone(const char *entity, const char *table)
{
    Finding *finding = finding_new(FINDING_TARGET_MISSING,
                                   _("The target table %s of %s does not exist any more."), table, entity);
    finding_advice(finding, _("Put the table back, or start a full copy, which creates it again."));
    return finding_fix_by_mirror(finding, entity);
}
