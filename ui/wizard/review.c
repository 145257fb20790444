#include "ui/wizard/review.h"

#include "checks/entity_list.h"
#include "checks/fixes.h"
#include "checks/pipeline.h"
#include "common/text.h"
#include "source/sqlserver/setup/context.h"
#include "ui/launcher/launch.h"
#include "ui/widgets/dialog.h"
#include "ui/widgets/pager.h"

#include <glib/gi18n.h>

enum { TYPING_PAUSE_MS = 400, MOST_ALIKE = 3, MOST_PLANNED = 200, LEAST_PLAN_ROWS = 4 };

static size_t steps_of(const Review *review)
{
    return review->findings ? findings_count_steps(review->findings) : 0;
}

const Finding *first_error(const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++)
        if (((const Finding *)findings->pdata[i])->severity == SEVERITY_ERROR)
            return findings->pdata[i];
    return NULL;
}

static bool is_idle(void *self)
{
    return !((Review *)self)->applying || !jobs_running(self);
}

static bool has_steps(void *self)
{
    return steps_of(self) > 0;
}

static bool is_settled(void *self)
{
    const Review *review = self;
    return review->findings && !has_steps(self) && !first_error(review->findings);
}

static bool is_open(void *self)
{
    return !is_settled(self) && is_idle(self);
}

static const Administrator *administrator(const Draft *draft, FixKind kind)
{
    return kind == FIX_ON_TARGET ? &draft->target_admin : &draft->source_admin;
}

static bool can_apply(void *self)
{
    const Review *review = self;
    return has_steps(self) && administrator(&review->wizard->draft, review->kind->fix_kind)->user;
}

/* Says where SQL runs and as whom, for the rule above it. */
static char *will_run_title(const Draft *draft, FixKind kind)
{
    const char *user = administrator(draft, kind)->user;
    Endpoint server = kind == FIX_ON_TARGET ? draft->config->target : draft->config->source;
    server.database = NULL;
    g_autofree char *host = endpoint_label(&server);
    if (!user)
        return g_strdup_printf(_("For an administrator to run on %s"), host);
    return *user ? g_strdup_printf(_("Will run on %s as %s"), host, user)
                 : g_strdup_printf(_("Will run on %s"), host);
}

/* Hundreds of tables with the same finding take a few lines. */
static void list_findings(Doc *doc, const GPtrArray *findings, Severity least, Severity most)
{
    unsigned counts[FINDING_KINDS] = { 0 };
    const char *previous = NULL;
    unsigned long unlisted = 0;
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (finding->severity < least || finding->severity > most || g_strcmp0(previous, finding->cause) == 0)
            continue;
        previous = finding->cause;
        if (++counts[finding->kind] <= MOST_ALIKE)
            doc_finding_brief(doc, finding);
        else
            unlisted++;
    }
    if (unlisted)
        doc_printf(doc, ROLE_DIM,
                   ngettext("There is %lu more like these.", "There are %lu more like these.", unlisted),
                   unlisted);
}

static GPtrArray *all_but(const GPtrArray *findings, const Finding *one)
{
    GPtrArray *others = g_ptr_array_new();
    for (guint i = 0; findings && i < findings->len; i++)
        if (findings->pdata[i] != one)
            g_ptr_array_add(others, findings->pdata[i]);
    return others;
}

/* The one to show in full: a failure, or else an error that Apply cannot mend. */
static const Finding *foremost(const Review *review)
{
    if (review->failures->len)
        return review->failures->pdata[0];
    return review->findings && !steps_of(review) ? first_error(review->findings) : NULL;
}

static void fill_found(Review *review)
{
    const Finding *first = foremost(review);
    g_autoptr(GPtrArray) failures = all_but(review->failures, first);
    g_autoptr(GPtrArray) findings = all_but(review->findings, first);
    doc_clear(review->found);
    doc_rewind(review->found);
    if (first) {
        Finding shown = *first;
        if (steps_of(review))
            shown.fix = shown.undo = NULL; /* the plan is beneath it */
        doc_finding(review->found, &shown);
        list_findings(review->found, failures, SEVERITY_OK, SEVERITY_ERROR);
        doc_rule(review->found, NULL, NULL);
    } else {
        doc_text(review->found, ROLE_PLAIN, _(review->kind->intro));
        doc_blank(review->found);
    }
    list_findings(review->found, findings, SEVERITY_WARNING, SEVERITY_ERROR);
    list_findings(review->found, findings, SEVERITY_TIP, SEVERITY_TIP);
    list_findings(review->found, findings, SEVERITY_OK, SEVERITY_OK);
}

static void fill_plan(Review *review)
{
    doc_clear(review->plan);
    doc_rewind(review->plan);
    g_autoptr(GPtrArray) impacts = g_ptr_array_new();
    int shown = 0;
    for (guint i = 0; i < review->findings->len; i++) {
        const Finding *step = review->findings->pdata[i];
        if (!finding_is_step(step))
            continue;
        g_autofree char *summary = shown++ < MOST_PLANNED ? step_summary(step) : NULL;
        doc_text(review->plan, ROLE_ACCENT, summary);
        if (step->advice && !g_ptr_array_find_with_equal_func(impacts, step->advice, g_str_equal, NULL))
            g_ptr_array_add(impacts, step->advice);
    }
    if (shown > MOST_PLANNED)
        doc_text(review->plan, ROLE_DIM, _("Press v for the rest."));
    for (guint i = 0; i < impacts->len; i++)
        doc_item(review->plan, ROLE_STRONG, i ? "" : _("Impact"), ROLE_PLAIN, impacts->pdata[i]);
}

static bool focus_is_on_option(Review *review)
{
    const FormField *focus = form_focused(review->form);
    for (int i = 0; i < REVIEW_OPTIONS; i++)
        if (focus && focus == review->options[i])
            return true;
    return false;
}

static void focus_harmless_button(void *self)
{
    Review *review = self;
    form_focus(review->form, has_steps(self)    ? review->save
                             : is_settled(self) ? review->proceed
                                                : review->skip);
}

static void show_buttons(Review *review)
{
    bool on_option = focus_is_on_option(review);
    field_show(review->apply, can_apply(review));
    field_show(review->save, has_steps(review));
    field_show(review->skip, review->findings ? is_open(review) : review->failures->len > 0);
    field_show(review->proceed, is_settled(review));
    field_show(review->recheck, !review->findings);
    if (!on_option && (review->findings || review->failures->len))
        focus_harmless_button(review);
    if (!on_option && !review->findings)
        form_focus(review->form, review->recheck);
}

/* Nothing can be applied but what is on the screen. */
static void forget_findings(Review *review)
{
    g_clear_pointer(&review->findings, g_ptr_array_unref);
    g_clear_handle_id(&review->pause, g_source_remove);
    jobs_cancel(review);
    review->applying = false;
    show_buttons(review);
}

static void on_looked(void *self, StepTask *task)
{
    Review *review = self;
    review->findings = g_steal_pointer(&task->findings);
    if (task->failure)
        g_ptr_array_add(review->failures, g_steal_pointer(&task->failure));
    if (review->findings)
        fill_plan(review);
    fill_found(review);
    show_buttons(review);
}

static void look(Review *review)
{
    forget_findings(review);
    if (!review->mistake)
        step_task_start(
            review->wizard, review, _("Looking at the server..."),
            (StepTask){ .work = review->kind->look,
                        .done = on_looked,
                        .input = review->kind->input ? review->kind->input(review->wizard) : NULL });
}

static void review_look(void *self)
{
    Review *review = self;
    g_ptr_array_set_size(review->failures, 0);
    look(review);
}

static gboolean on_pause(void *self)
{
    ((Review *)self)->pause = 0;
    review_look(self);
    return G_SOURCE_REMOVE;
}

static void on_change(void *self)
{
    Review *review = self;
    text_replace(&review->mistake, review->kind->read_options(review));
    forget_findings(review);
    review->pause = g_timeout_add(TYPING_PAUSE_MS, on_pause, review);
}

/* A script needs no connection, so only an administrator's failure to sign in ends the look. */
void review_check_source(StepTask *task, Job *job, SourceCheck check)
{
    g_autoptr(Finding) failure = NULL;
    g_autoptr(Source) source = draft_try_source(&task->draft, job_cancellation(job), &failure);
    if (failure && task->draft.source_admin.user) {
        task->failure = g_steal_pointer(&failure);
        return;
    }
    g_autoptr(GPtrArray) entities = pipeline_entities(source, task->draft.config, &task->failure);
    if (entities)
        task->findings = check(task, source, entities, job_cancellation(job));
    Severity severity = finding_has(failure, TRAIT_LOGIN) ? SEVERITY_TIP : SEVERITY_WARNING;
    if (task->findings && failure)
        findings_add(task->findings, severity, g_steal_pointer(&failure));
}

void note_password_file(GPtrArray *findings, const Endpoint *endpoint)
{
    if (endpoint->password_file)
        findings_add(
            findings, SEVERITY_OK,
            finding_new(FINDING_PASSWORD_SAVED, _("Its password is in %s."), endpoint->password_file));
}

static void show_progress(const FixProgress *progress, void *job)
{
    g_autofree char *summary = progress->step ? step_summary(progress->step) : NULL;
    job_progress(job,
                 progress->blocked ? progress->blocked->cause
                 : summary         ? g_strdelimit(summary, "\n", ' ')
                                   : NULL,
                 (int64_t)progress->done, (int64_t)progress->total);
}

static void apply_steps(StepTask *task, Job *job)
{
    const Draft *draft = &task->draft;
    bool on_target = ((const Finding *)task->input->pdata[0])->fix_kind == FIX_ON_TARGET;
    g_autoptr(Source) source = NULL;
    g_autoptr(Target) target = NULL;
    if (on_target ? !draft_open_target(draft, job_cancellation(job), &target, &task->failure)
                  : !draft_open_source(draft, job_cancellation(job), &source, &task->failure))
        return;
    FixRun run = { .source = source,
                   .target = target,
                   .config = draft->config,
                   .cancel = job_cancellation(job),
                   .on_progress = show_progress,
                   .data = job };
    task->findings = apply_findings(&run, task->input);
}

static void on_applied(void *self, StepTask *task)
{
    Review *review = self;
    if (task->failure)
        g_ptr_array_add(review->failures, g_steal_pointer(&task->failure));
    else
        g_ptr_array_extend_and_steal(review->failures, g_steal_pointer(&task->findings));
    look(review);
}

static void on_apply(void *self)
{
    Review *review = self;
    GPtrArray *steps = findings_new();
    for (guint i = 0; i < review->findings->len; i++)
        if (finding_is_step(review->findings->pdata[i]))
            g_ptr_array_add(steps, finding_copy(review->findings->pdata[i]));
    review->applied = true;
    g_ptr_array_set_size(review->failures, 0);
    forget_findings(review);
    wizard_remember(review->wizard);
    review->applying = true;
    step_task_start(review->wizard, review, _("Applying..."),
                    (StepTask){ .work = apply_steps, .done = on_applied, .input = steps });
}

static char *script_of(const Review *review)
{
    return script_render(review->wizard->draft.config, review->findings, review->kind->fix_kind);
}

static void on_save(void *self)
{
    Review *review = self;
    g_autofree char *script = script_of(review);
    wizard_remember(review->wizard);
    save_script_open(review->kind->script_name, script);
    form_focus(review->form, review->skip);
}

static void on_view(void *self)
{
    g_autofree char *script = script_of(self);
    sql_view_open(script);
}

static void on_proceed(void *self)
{
    Review *review = self;
    if (review->mistake)
        app_say(ROLE_WARNING, "%s", review->mistake);
    else if (review->kind->proceed)
        review->kind->proceed(review);
    else
        wizard_next(review->wizard, is_settled(review) ? OUTCOME_DONE : OUTCOME_SKIPPED);
}

static int gravest_proposal_first(const void *a, const void *b)
{
    const Finding *first = *(Finding *const *)a, *second = *(Finding *const *)b;
    int by_kind = finding_is_step(first) - finding_is_step(second);
    return by_kind ? by_kind : (int)second->severity - (int)first->severity;
}

static GPtrArray *worth_details(const Review *review)
{
    GPtrArray *findings = g_ptr_array_new();
    for (guint i = 0; review->findings && i < review->findings->len; i++)
        if (((const Finding *)review->findings->pdata[i])->severity != SEVERITY_OK)
            g_ptr_array_add(findings, review->findings->pdata[i]);
    g_ptr_array_sort(findings, gravest_proposal_first);
    for (guint i = 0; i < review->failures->len; i++)
        g_ptr_array_insert(findings, (int)i, review->failures->pdata[i]);
    return findings;
}

static void on_details(void *self)
{
    Review *review = self;
    g_autoptr(GPtrArray) findings = worth_details(review);
    if (findings->len)
        details_open(review->wizard, findings, review_look, review);
    else
        app_say(ROLE_PLAIN, _("Nothing here needs attention."));
}

static bool is_untrackable(const Finding *finding)
{
    return finding->entity &&
           (finding_is(finding, FINDING_NO_PRIMARY_KEY) || finding_is(finding, FINDING_TABLE_MISSING) ||
            finding_is(finding, FINDING_TABLE_UNTRACKABLE));
}

static bool has_untrackable(void *self)
{
    const Review *review = self;
    for (guint i = 0; review->wizard->page == PAGE_TRACKING && review->findings && i < review->findings->len;
         i++)
        if (is_untrackable(review->findings->pdata[i]))
            return true;
    return false;
}

static void on_leave_out(void *self)
{
    Review *review = self;
    for (guint i = 0; i < review->findings->len; i++) {
        const Finding *finding = review->findings->pdata[i];
        if (is_untrackable(finding))
            config_drop_entity(review->wizard->draft.config, finding->entity);
    }
    if (launch_needs_setup(review->wizard->draft.config))
        wizard_back(review->wizard);
    else
        review_look(review);
}

static void on_back(void *self)
{
    wizard_back(((Review *)self)->wizard);
}

/* What will run comes first, unless something has failed. */
static int plan_rows(Review *review, Rect area)
{
    int wanted = doc_height(review->plan, area.width - 2) + 1;
    int spare = area.height - MAX(doc_height(review->found, area.width * 3 / 4), STEP_COUNT);
    if (review->failures->len)
        return MIN(wanted, MAX(spare, LEAST_PLAN_ROWS));
    return wanted <= area.height - STEP_COUNT ? wanted : MIN(wanted, MAX(spare, area.height / 2));
}

static void review_draw(void *self, Rect area)
{
    Review *review = self;

    wizard_draw_title(review->wizard, &area, _(review->kind->subject), NULL);
    Rect form = inset(cut_bottom(&area, form_height(review->form, area.width - 2)), 1);
    if (is_idle(review))
        form_draw(review->form, form, true);
    draw_rule(cut_bottom(&area, 1), NULL, NULL);
    size_t steps = steps_of(review);
    if (steps) {
        Rect plan = cut_bottom(&area, plan_rows(review, area));
        g_autofree char *title = will_run_title(&review->wizard->draft, review->kind->fix_kind);
        g_autofree char *count = g_strdup_printf(ngettext("%zu change", "%zu changes", steps), steps);
        draw_rule(cut_top(&plan, 1), title, count);
        doc_draw(review->plan, inset(plan, 1));
    }
    wizard_draw_steps(review->wizard, &area);
    doc_draw(review->found, area);
}

static void review_draw_status(void *self, Rect line)
{
    const Review *review = self;
    if (review->mistake)
        draw_text(line, ROLE_ERROR, review->mistake);
    else if (review->failures->len)
        draw_text(line, ROLE_ERROR, _("That did not work. Press d for the details, or r to check again."));
    else if (!review->findings && !review->pause)
        draw_text(line, ROLE_WARNING, _("Press r to look at the server again."));
    else if (has_untrackable(self))
        draw_text(line, ROLE_WARNING, _("Press d to see what such a table needs, or x to leave it out."));
    else if (has_steps(self) && !can_apply(self))
        draw_text(line, ROLE_PLAIN,
                  _("Save the script and skip ahead. Once it has run, r checks the result."));
    else if (review->applied && is_settled(self))
        draw_text(line, ROLE_OK, _("Applied, and read back from the server."));
    else if (review->findings && !has_steps(self) && is_open(self))
        draw_text(line, ROLE_WARNING, _("Press d for the details, or Esc to go back and change something."));
    else if (has_steps(self) && !review->applied)
        draw_text(line, ROLE_PLAIN, _("Nothing here runs until you choose Apply."));
}

static bool review_key(void *self, int key)
{
    Review *review = self;
    if (key != K_PAGE_DOWN && key != K_PAGE_UP)
        return is_idle(review) && form_key(review->form, key); /* only Esc cuts an Apply short */
    doc_key(review->plan, key);
    return doc_key(review->found, key);
}

static bool review_typing(void *self)
{
    return form_typing(((Review *)self)->form);
}

static bool overflows(void *self)
{
    const Review *review = self;
    return doc_overflows(review->found) || (has_steps(self) && doc_overflows(review->plan));
}

/* Enter in an option takes it up at once, and leaves it for the buttons. */
static void on_submit(void *self)
{
    Review *review = self;
    if (review->mistake)
        return;
    if (review->findings)
        focus_harmless_button(review);
    else
        form_focus(review->form, review->recheck);
    if (review->pause)
        review_look(review);
}

static void review_free(void *self)
{
    Review *review = self;
    g_clear_handle_id(&review->pause, g_source_remove);
    g_clear_pointer(&review->findings, g_ptr_array_unref);
    g_ptr_array_unref(review->failures);
    g_free(review->mistake);
    form_free(review->form);
    doc_free(review->found);
    doc_free(review->plan);
    g_free(review);
}

void review_open(Wizard *wizard, const ReviewKind *kind)
{
    static const Binding bindings[] = {
        { 'a', "apply", N_("Apply"), N_("Run the statements, and read the result back"), on_apply,
          .offered = can_apply, .acts = true },
        { 'w', "save", N_("Save script"), N_("Write the statements to a file"), on_save,
          .offered = has_steps },
        { 'n', "skip", N_("Skip"), N_("Go on, and leave this as it is"), on_proceed, .offered = is_open },
        { 'n', "continue", N_("Continue"), N_("Go on"), on_proceed, .offered = is_settled },
        { 'x', "leave-out", N_("Leave out"), N_("Deselect the tables that cannot be tracked"), on_leave_out,
          .offered = has_untrackable },
        { 'd', "details", N_("Details"), N_("Show each finding in full, with its fix and undo"),
          .run = on_details },
        { K_PAGE_DOWN, NULL, N_("More"), N_("Scroll"), .offered = overflows },
        { 'v', "sql", N_("SQL"), N_("Show the whole SQL, full screen"), on_view, .offered = has_steps },
        { 'r', "recheck", N_("Recheck"), N_("Look at the server again"), review_look, .offered = is_idle },
        { K_TAB, NULL, NULL, .help = N_("Go to the next option or button") },
        { K_ESCAPE, "back", N_("Back"), N_("Go back a page"), .run = on_back },
        { 0 },
    };
    static const ScreenClass class = { .draw = review_draw,
                                       .bindings = bindings,
                                       .key = review_key,
                                       .typing = review_typing,
                                       .draw_status = review_draw_status,
                                       .free = review_free,
                                       .inherits_commands = true };
    Review *review = g_new(Review, 1);
    *review = (Review){ .kind = kind,
                        .wizard = wizard,
                        .form = form_new(review),
                        .failures = findings_new(),
                        .found = doc_new(),
                        .plan = doc_new() };
    if (kind->add_options) {
        kind->add_options(review);
        review->mistake = kind->read_options(review);
    }
    review->apply = form_button(review->form, _("Apply"), on_apply);
    review->save = form_button(review->form, _("Save script"), on_save);
    review->skip = form_button(review->form, kind->proceed ? _("Skip and finish") : _("Skip"), on_proceed);
    review->proceed =
        form_button(review->form, kind->proceed ? _("Save and finish") : _("Continue"), on_proceed);
    review->recheck = form_button(review->form, _("Recheck"), review_look);
    form_focus(review->form, review->first ? review->first : review->recheck);
    form_on_change(review->form, on_change);
    form_on_submit(review->form, on_submit);
    app_push(&class, review);
    fill_found(review);
    look(review);
}
