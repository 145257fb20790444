#include "source/sqlserver/ct/retention.h"

#include "common/text.h"
#include "source/sqlserver/health.h"
#include "source/sqlserver/setup/context.h"

#include <glib/gi18n.h>

#define DAY_MINUTES (24 * 60)

Finding *finding_guarantee(const Config *config, bool snapshot_allowed)
{
    if (snapshot_allowed)
        return finding_severity(
            finding_new(FINDING_GUARANTEE_SNAPSHOT, _("Snapshot isolation is on, so MySQL never shows "
                                                      "half a source transaction.")),
            SEVERITY_OK);
    g_auto(SetupStep) change = change_allow_snapshots(config);
    Finding *finding =
        finding_new(FINDING_GUARANTEE_CONVERGENT,
                    _("Snapshot isolation is off. Every table still becomes equal, but MySQL can show "
                      "half a source transaction for a moment."));
    finding_advice(finding,
                   _("Turning it on waits for open write transactions to end. From then on, updates and "
                     "deletes keep row versions in tempdb, and add 14 bytes to a row. Other queries read "
                     "as before."));
    finding_undo(finding_fix(finding, FIX_ON_SOURCE, g_strdup(change.make)), g_strdup(change.undo));
    return finding_severity(finding, SEVERITY_TIP);
}

Finding *finding_cleanup_off(const Config *config)
{
    Finding *finding = finding_new(FINDING_AUTO_CLEANUP_OFF,
                                   _("AUTO_CLEANUP is off, so the change tables grow without end."));
    finding_advice(finding,
                   _("Turning it on removes changes older than the retention, for every reader of this "
                     "database."));
    finding_fix(finding, FIX_ON_SOURCE, tsql_set_cleanup(config->source.database, true));
    return finding_severity(finding_undo(finding, tsql_set_cleanup(config->source.database, false)),
                            SEVERITY_WARNING);
}

Finding *check_cleanup(Source *source, const Config *config, const DatabaseState *database)
{
    if (!database->tracked)
        return NULL;
    if (!database->auto_cleanup)
        return finding_cleanup_off(config);
    /* Cleanup runs in spells, and the margin also covers the server's time zone. */
    int64_t tolerated = database->retention_minutes + MAX(database->retention_minutes / 2, DAY_MINUTES);
    int64_t age = 0;
    if (!source_read_commit_age(source, &age, NULL) || age <= tolerated)
        return NULL;
    g_autofree char *oldest = text_duration(age * 60);
    g_autofree char *retention = text_duration(database->retention_minutes * 60);
    Finding *finding =
        finding_new(FINDING_CLEANUP_STUCK,
                    _("Cleanup is behind: it still keeps commits from %s ago, with a retention of %s."),
                    oldest, retention);
    finding_advice(finding,
                   _("The replica is not at risk, but the change tables grow and reading them slows down. "
                     "Look in dbo.MSchange_tracking_history for the table that holds it up, and for a long "
                     "snapshot transaction. sys.sp_flush_CT_internal_table_on_demand cleans one table."));
    return finding_severity(finding, SEVERITY_WARNING);
}

Finding *check_expiry(const Config *config, const char *entity, int64_t seconds_left,
                      int64_t retention_minutes)
{
    if (retention_minutes == 0 || seconds_left * 4 >= retention_minutes * 60)
        return NULL;
    g_autofree char *left = text_duration(seconds_left);
    Finding *finding =
        seconds_left > 0
            ? finding_new(FINDING_POSITION_EXPIRING, _("The position of %s may expire in %s."), entity, left)
            : finding_new(FINDING_POSITION_EXPIRING, _("The position of %s may expire at any moment."),
                          entity);
    finding_advice(finding,
                   _("Get the entity running before then, or it needs a full copy. A longer retention buys "
                     "time."));
    int64_t longer = MIN(retention_minutes * 2, G_MAXINT32);
    finding_fix(finding, FIX_ON_SOURCE, tsql_set_retention(config->source.database, longer));
    finding_undo(finding, tsql_set_retention(config->source.database, retention_minutes));
    return finding_severity(finding_entity(finding, entity), SEVERITY_WARNING);
}
