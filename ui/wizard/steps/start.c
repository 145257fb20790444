/* Step 7: the name, whatever is still to do on the source, and saving the file. */
#include "checks/fixes.h"
#include "common/text.h"
#include "config/saved.h"
#include "service/saved_state.h"
#include "source/sqlserver/setup/context.h"
#include "source/sqlserver/setup/setup.h"
#include "ui/widgets/dialog.h"
#include "ui/wizard/questions.h"
#include "ui/wizard/review.h"
#include "ui/wizard/storage.h"

#include <glib/gi18n.h>

static void add_file(GPtrArray *findings, const Config *config)
{
    g_autofree char *path = config->path ? g_strdup(config->path) : saved_path(config->name);
    findings_add(findings, SEVERITY_OK,
                 finding_new(FINDING_PIPELINE_FILE, _("The pipeline's file is %s."), path));
}

static void add_estimate(GPtrArray *findings, Source *source, const GPtrArray *entities)
{
    CopySize size;
    if (!source || entities->len == 0 || !estimate_copy(source, entities, &size, NULL))
        return;
    g_autofree char *rows = text_count(size.rows), *bytes = g_format_size((guint64)size.bytes);
    findings_add(findings, SEVERITY_OK,
                 finding_new(FINDING_COPY_SIZE,
                             ngettext("%u new table has about %s rows (%s) to copy.",
                                      "%u new tables have about %s rows (%s) to copy.", entities->len),
                             entities->len, rows, bytes));
}

/* Takes `more`. */
static bool add_unsettled(GPtrArray *findings, GPtrArray *more)
{
    g_autoptr(GPtrArray) taken = more;
    for (guint i = 0; taken && i < taken->len; i++) {
        const Finding *finding = taken->pdata[i];
        if (finding->severity == SEVERITY_ERROR || finding_is_step(finding))
            g_ptr_array_add(findings, finding_copy(finding));
    }
    return taken;
}

/* What was skipped comes up again, so that one script can hold it all. */
static GPtrArray *check(StepTask *task, Source *source, const GPtrArray *entities, Cancel *cancel)
{
    const Draft *draft = &task->draft;
    const Config *config = draft->config;
    Finding **why = &task->failure;
    g_autoptr(GPtrArray) findings = findings_new();
    add_file(findings, config);
    add_estimate(findings, source, task->input);
    /* The pipeline's own login cannot see the notes, so it would ask for them each time. */
    bool notes = config->source.user && (draft->source_admin.user || !source);
    if (!add_unsettled(findings, check_database(source, config, why)) ||
        !add_unsettled(findings, check_tracking(source, config, entities, why)) ||
        (config->source.user &&
         !add_unsettled(findings, check_login(source, config, entities, draft->password_policy, why))) ||
        (notes && !add_unsettled(findings, check_usage(source, config, entities, why))))
        return NULL;
    plan_prove_login(&(FixRun){ .source = source, .config = config, .cancel = cancel }, findings);
    Finding *failure = NULL;
    g_autoptr(Target) target = draft_own_target(draft, cancel, &failure);
    if (!target)
        g_ptr_array_add(findings, failure);
    return g_steal_pointer(&findings);
}

static void look_at_all(StepTask *task, Job *job)
{
    review_check_source(task, job, check);
}

static void look_at_file(StepTask *task, Job *job G_GNUC_UNUSED)
{
    task->findings = findings_new();
    add_file(task->findings, task->draft.config);
}

static GPtrArray *added_entities(const Wizard *wizard)
{
    const Config *now = wizard->draft.config, *then = wizard->original;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < then->entities->len; i++)
        g_hash_table_add(known, ((EntityConfig *)then->entities->pdata[i])->name);
    GPtrArray *added = g_ptr_array_new_with_free_func((GDestroyNotify)entity_config_free);
    for (guint i = 0; i < now->entities->len; i++) {
        const EntityConfig *entity = now->entities->pdata[i];
        if (!g_hash_table_contains(known, entity->name) &&
            !config_matches(then, entity->schema, entity->table))
            g_ptr_array_add(added, entity_config_copy(entity));
    }
    return added;
}

/* Before the file names them, since a pipeline starts to copy an entity that it has never heard of. */
static void hold_added(StepTask *task, Job *job)
{
    g_autofree char **names = g_new0(char *, task->input->len + 1);
    for (guint i = 0; i < task->input->len; i++)
        names[i] = ((const EntityConfig *)task->input->pdata[i])->name;
    Command command = { COMMAND_PAUSE, names, .ahead = true };
    command_result_free(
        store_command(task->draft.config, &command, job_cancellation(job), NULL, &task->failure));
}

static void finish(void *wizard)
{
    wizard_finish(wizard);
}

static void on_held(void *self, StepTask *task)
{
    Wizard *wizard = ((Review *)self)->wizard;
    if (!task->failure) {
        wizard_finish(wizard);
        return;
    }
    g_autofree char *text = g_strdup_printf(
        "%s\n\n%s", task->failure->cause,
        _("Hold is recorded on the target. If you save now, the new entities begin their full copy as soon "
          "as "
          "the pipeline reaches both servers; a target table that has rows is still left alone."));
    confirm_open(_("The entities cannot be put on Hold"), text, NULL, _("Save anyway"), finish, wizard);
}

static void proceed(Review *review)
{
    g_autoptr(GPtrArray) added = added_entities(review->wizard);
    if (added->len == 0)
        wizard_finish(review->wizard);
    else
        step_task_start(review->wizard, review, _("Putting the new entities on Hold..."),
                        (StepTask){ .work = hold_added, .done = on_held, .input = g_steal_pointer(&added) });
}

static void add_name(Review *review)
{
    g_autofree char *name = pipeline_name_proposal(review->wizard->draft.config);
    review->options[0] = form_text(review->form, _("Pipeline name"), name, 40);
}

static char *read_name(Review *review)
{
    Config *config = review->wizard->draft.config;
    g_autofree char *name = g_strstrip(g_strdup(field_text(review->options[0])));
    g_autoptr(GError) error = NULL;
    if (!config_name_valid(name, &error))
        return g_strdup(error->message);
    g_autofree char *path = saved_path(name);
    if (!config->path && g_file_test(path, G_FILE_TEST_EXISTS))
        return g_strdup_printf(_("There is a pipeline named %s already."), name);
    text_replace(&config->name, g_steal_pointer(&name));
    return NULL;
}

void start_open(Wizard *wizard)
{
    static const ReviewKind of_setup = {
        .subject = N_("name it, save it and start"),
        .intro = N_("The dashboard opens next, with the entities on Hold, and asks how to start them."),
        .script_name = "ctsync-all-source.sql",
        .fix_kind = FIX_ON_SOURCE,
        .look = look_at_all,
        .input = added_entities,
        .add_options = add_name,
        .read_options = read_name,
        .proceed = proceed,
    };
    static const ReviewKind of_entities = {
        .subject = N_("save the changes"),
        .intro = N_("New entities appear on Hold, and the others go on. Comments in the file are kept."),
        .script_name = "ctsync-all-source.sql",
        .fix_kind = FIX_ON_SOURCE,
        .look = look_at_all,
        .input = added_entities,
        .proceed = proceed,
    };
    static const ReviewKind of_settings = {
        .subject = N_("save the changes"),
        .intro = N_("The pipeline loads the changes at once. Comments in the file are kept."),
        .look = look_at_file,
        .proceed = proceed,
    };
    review_open(wizard, wizard->fresh                           ? &of_setup
                        : wizard_has_page(wizard, PAGE_BROWSER) ? &of_entities
                                                                : &of_settings);
}
