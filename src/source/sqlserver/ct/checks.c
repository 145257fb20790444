#include "source/sqlserver/ct/checks.h"

#include "config/names.h"
#include "source/sqlserver/ct/findings.h"
#include "source/sqlserver/setup/apply.h"
#include "source/sqlserver/table_checks.h"

#include <glib/gi18n.h>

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

Finding *check_table_changes(Source *source, const Config *config, const Table *table, const FeedHead *head)
{
    Securable on = table_securable(table);
    Finding *finding = NULL;
    if (!table->tracked && table->untrackable)
        finding = finding_untrackable(table);
    else if (!position_known(head->newest))
        finding = finding_database_untracked(config);
    else if (!table->tracked)
        finding = finding_table_untracked(config, &on);
    else if (!table->can_view_changes)
        finding = finding_changes_denied(source, config, &on);
    return finding ? with_refusal(finding, changes_read_failure(source, &on)) : NULL;
}

static bool activate(Source *source, Finding *step, SetupStep change, GPtrArray *ran, Finding **why)
{
    g_autofree char *plain = g_strdup(change.make);
    g_autoptr(Finding) owned = finding_change(step, change);
    bool applied = apply_step(source, owned, NULL, why);
    if (applied && ran)
        g_ptr_array_add(ran, g_steal_pointer(&plain));
    return applied;
}

bool activate_tracking(Source *source, const Config *config, const Table *table, GPtrArray *ran,
                       Finding **why)
{
    DatabaseState database;
    if (!source_read_database(source, &database, why))
        return false;
    Securable on = table_securable(table);
    if (!database.tracked &&
        !activate(source, finding_database_untracked(config),
                  change_track_database(config->source.database, config->retention_minutes), ran, why))
        return false;
    return table->tracked || activate(source, finding_table_untracked(config, &on),
                                      change_track_table(config, &on, ""), ran, why);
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
