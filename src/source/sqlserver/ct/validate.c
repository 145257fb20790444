#include "source/sqlserver/ct/validate.h"

#include "common/text.h"

#include <glib/gi18n.h>

static Finding *position_lost(Finding *finding, const char *entity)
{
    if (!finding->advice)
        finding_advice(finding, _("Start a full copy. Choose Mirror or Empty it first: Keep and merge leaves "
                                  "behind the rows that were deleted in the gap."));
    return finding_fix_by_mirror(finding, entity);
}

static Finding *finding_restored(const char *entity, const Checkpoint *position, const FeedHead *clock)
{
    Finding *finding =
        finding_new(FINDING_SOURCE_RESTORED,
                    _("The source database was restored, or failed over to an older history, so "
                      "the saved version %lld of %s means something else now."),
                    (long long)position->version, entity);
    g_autofree char *evidence =
        g_strdup_printf("CHANGE_TRACKING_CURRENT_VERSION() = %lld\nrecovery_fork_guid: %s -> %s",
                        (long long)clock->version, position->history.text, clock->history.text);
    return finding_evidence(finding, evidence);
}

static Finding *finding_cleaned_up(const char *entity, const Checkpoint *position, const CtTableStatus *mark,
                                   const FeedHead *clock)
{
    Finding *finding =
        finding_new(FINDING_POSITION_EXPIRED,
                    _("The position of %s has expired: the saved version is %lld, and the oldest "
                      "available is %lld. Cleanup has probably removed the changes in between."),
                    entity, (long long)position->version, (long long)mark->min_valid_version);
    g_autofree char *retention = text_duration(clock->retention_minutes * 60);
    return finding_advice(
        finding,
        _("Raise the retention (now %s) so that it outlasts the longest stop, then start a full copy. Choose "
          "Mirror or Empty it first: Keep and merge leaves behind the rows that were deleted in the gap."),
        retention);
}

static Finding *finding_reset(const char *entity, const Checkpoint *position, int64_t oldest)
{
    return finding_new(
        FINDING_POSITION_EXPIRED,
        _("The position of %s has expired: the saved version is %lld, and the oldest available "
          "is %lld. The table was probably truncated, or its tracking was turned off and on."),
        entity, (long long)position->version, (long long)oldest);
}

Finding *finding_silent_reset(const char *entity, const Checkpoint *position)
{
    Finding *finding = finding_reset(entity, position, position->begin_version);
    finding_evidence(finding, _("Rows have changed that Change Tracking does not list."));
    return position_lost(finding, entity);
}

static bool same_history(const RecoveryFork *saved, const RecoveryFork *present)
{
    return !*saved->text || !*present->text || g_str_equal(saved->text, present->text);
}

Finding *check_position(const char *entity, const Checkpoint *position, const CtTableStatus *mark,
                        const FeedHead *clock)
{
    if (position->version == NO_VERSION)
        return position_lost(finding_new(FINDING_COPY_NEEDED,
                                         _("%s was copied before it was tracked, so it needs a fresh copy."),
                                         entity),
                             entity);
    if (!same_history(&position->history, &clock->history) || clock->version < position->version)
        return position_lost(finding_restored(entity, position, clock), entity);
    if (mark->object_id != position->object_id)
        return position_lost(finding_new(FINDING_TABLE_RECREATED,
                                         _("%s was dropped and created again, or replaced by another table."),
                                         entity),
                             entity);

    Finding *finding;
    if (mark->begin_version != position->begin_version || mark->min_valid_version == NO_VERSION)
        finding = finding_reset(entity, position, mark->min_valid_version);
    else if (position->version < mark->min_valid_version)
        finding = finding_cleaned_up(entity, position, mark, clock);
    else
        return NULL;
    g_autofree char *evidence =
        g_strdup_printf("CHANGE_TRACKING_MIN_VALID_VERSION() = %lld\nbegin_version: %lld -> %lld",
                        (long long)mark->min_valid_version, (long long)position->begin_version,
                        (long long)mark->begin_version);
    return position_lost(finding_evidence(finding, evidence), entity);
}

bool position_time_left(int64_t current_at, const FeedHead *clock, int64_t *seconds)
{
    *seconds = MAX(current_at + clock->retention_minutes * 60 - time(NULL), 0);
    return clock->auto_cleanup && clock->retention_minutes > 0 && current_at > 0;
}

Finding *finding_fix_by_repair(Finding *finding, const char *entity)
{
    g_autofree char *word = text_shell_word(entity);
    if (!finding->advice)
        finding_advice(finding, _("A repair writes only the rows that differ."));
    return finding_fix(finding_entity(finding, entity), FIX_BY_COMMAND, g_strdup_printf("repair %s", word));
}

Finding *finding_differing(const EntityRecord *record)
{
    if (record->differences == 0)
        return NULL;
    g_autofree char *rows = text_count(record->differences);
    Finding *finding = finding_new(FINDING_REPLICA_DIFFERS,
                                   ngettext("A comparison found %s row of %s that differs from the source.",
                                            "A comparison found %s rows of %s that differ from the source.",
                                            record->differences),
                                   rows, record->entity);
    return finding_severity(finding_fix_by_repair(finding, record->entity), SEVERITY_WARNING);
}

Finding *finding_load_unproven(const EntityRecord *record)
{
    if (record->doubt != VERIFY_LOADED || record->error)
        return NULL;
    Finding *finding = finding_new(
        FINDING_LOAD_UNPROVEN,
        _("%s started from initial_version, and has not been compared with the source yet."), record->entity);
    return finding_severity(finding, SEVERITY_WARNING);
}

Finding *finding_leftovers(const EntityRecord *record)
{
    if (record->leftovers == 0)
        return NULL;
    g_autofree char *rows = text_count(record->leftovers);
    Finding *finding = finding_new(
        FINDING_ROWS_LEFT_BEHIND,
        ngettext("Keep and merge left %s row in the target that %s does not have.",
                 "Keep and merge left %s rows in the target that %s does not have.", record->leftovers),
        rows, record->entity);
    finding_advice(finding, _("A repair deletes them."));
    return finding_severity(finding_fix_by_repair(finding, record->entity), SEVERITY_TIP);
}
