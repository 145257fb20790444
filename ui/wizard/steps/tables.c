/* Step 3, after the browser: Change Tracking for the chosen tables. */
#include "source/sqlserver/setup/setup.h"
#include "ui/wizard/review.h"

#include <glib/gi18n.h>

static GPtrArray *check(StepTask *task, Source *source, const GPtrArray *entities,
                        Cancel *cancel G_GNUC_UNUSED)
{
    return check_tracking(source, task->draft.config, entities, &task->failure);
}

static void look(StepTask *task, Job *job)
{
    review_check_source(task, job, check);
}

static void add_options(Review *review)
{
    review->options[0] =
        form_checkbox(review->form, NULL, _("TRACK_COLUMNS_UPDATED: more space; ctsync does not need it"),
                      review->wizard->draft.config->track_columns);
}

static char *read_options(Review *review)
{
    review->wizard->draft.config->track_columns = field_value(review->options[0]);
    return NULL;
}

void tracking_open(Wizard *wizard)
{
    static const ReviewKind kind = {
        .subject = N_("track the tables"),
        .intro = N_(
            "One table at a time; a busy one is tried again later. A tracked table allows no change of its "
            "primary key and no partition SWITCH."),
        .script_name = "ctsync-3-tables.sql",
        .fix_kind = FIX_ON_SOURCE,
        .look = look,
        .add_options = add_options,
        .read_options = read_options,
    };
    review_open(wizard, &kind);
}
