/* Step 2: Change Tracking and snapshot isolation for the database. */
#include "source/sqlserver/setup/setup.h"
#include "ui/wizard/questions.h"
#include "ui/wizard/review.h"

#include <glib/gi18n.h>

enum { OPTION_RETENTION, OPTION_SNAPSHOTS };

static GPtrArray *check(StepTask *task, Source *source, const GPtrArray *entities G_GNUC_UNUSED,
                        Cancel *cancel G_GNUC_UNUSED)
{
    GPtrArray *findings = check_database(source, task->draft.config, &task->failure);
    if (findings && source)
        g_ptr_array_extend_and_steal(findings, check_source_server(source));
    return findings;
}

static void look(StepTask *task, Job *job)
{
    review_check_source(task, job, check);
}

static void add_options(Review *review)
{
    const Config *config = review->wizard->draft.config;
    g_autofree char *retention =
        config->retention_minutes ? duration_format(config->retention_minutes * 60) : NULL;
    FormField *field = review->options[OPTION_RETENTION] =
        form_text(review->form, _("Keep changes for"), retention, 12);
    field_set_hint(field, _("empty: as it is now, or else 7 days"));
    review->options[OPTION_SNAPSHOTS] =
        form_checkbox(review->form, _("Snapshots"), _("Allow snapshot isolation (recommended)"),
                      config->snapshot_isolation);
    if (review->wizard->part == WIZARD_RETENTION)
        review->first = field;
}

static char *read_options(Review *review)
{
    Config *config = review->wizard->draft.config;
    config->snapshot_isolation = field_value(review->options[OPTION_SNAPSHOTS]);
    g_autofree char *retention = field_trimmed(review->options[OPTION_RETENTION]);
    int seconds = 0;
    if (retention && (!duration_parse(retention, &seconds) || seconds == 0 || seconds % 60))
        return g_strdup(_("Give the retention as, for example, 7 days, 36 hours or 90 minutes."));
    config->retention_minutes = seconds / 60;
    return NULL;
}

void database_open(Wizard *wizard)
{
    static const ReviewKind kind = {
        .subject = N_("track changes in the database"),
        .intro = N_("SQL Server notes which rows change. It needs no triggers and no new columns."),
        .script_name = "ctsync-2-database.sql",
        .fix_kind = FIX_ON_SOURCE,
        .look = look,
        .add_options = add_options,
        .read_options = read_options,
    };
    review_open(wizard, &kind);
}
