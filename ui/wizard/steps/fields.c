/* Step 6: the list of tables, which shows just those that need a decision when there are any. */
#include "checks/fixes.h"
#include "checks/script.h"
#include "common/text.h"
#include "ui/widgets/dialog.h"
#include "ui/widgets/list.h"
#include "ui/widgets/pager.h"
#include "ui/wizard/table_preview.h"

#include <glib/gi18n.h>

enum { COLUMN_TABLE, COLUMN_TARGET, COLUMN_STATE, PREVIEW_ROWS = 10 };

typedef struct {
    Wizard *wizard;
    List *list;
    GPtrArray *previews; /* NULL until the servers have answered */
    Finding *failure;
    guint undecided;
    bool show_all;
} Fields;

static void fill_list(void *self)
{
    Fields *fields = self;
    g_autoptr(GPtrArray) undecided = g_ptr_array_new();
    for (guint i = 0; i < fields->previews->len; i++)
        if (preview_problem(fields->previews->pdata[i]))
            g_ptr_array_add(undecided, fields->previews->pdata[i]);
    fields->undecided = undecided->len;
    list_set_rows(fields->list, fields->show_all || !undecided->len ? fields->previews : undecided);
}

static void on_open(void *self)
{
    Fields *fields = self;
    TablePreview *preview = list_current(fields->list);
    if (preview && preview->entity->table)
        field_editor_open(fields->wizard, preview, fill_list, fields);
    else if (preview)
        app_say(ROLE_WARNING, _("ctsync cannot see the columns of this table yet."));
}

static void on_paired(void *self, StepTask *task)
{
    Fields *fields = self;
    finding_free(fields->failure);
    fields->failure = g_steal_pointer(&task->failure);
    if (!task->result)
        return;
    G_GNUC_UNUSED g_autoptr(GPtrArray) old = fields->previews;
    fields->previews = g_steal_pointer(&task->result);
    g_autofree char *wanted = g_steal_pointer(&fields->wizard->entity);
    fields->show_all |= wanted != NULL;
    fill_list(fields);
    list_go_to(fields->list, wanted);
    const TablePreview *current = list_current(fields->list);
    if (wanted && current && g_str_equal(current->entity->config->name, wanted) && app_is_top(fields))
        on_open(fields);
}

static void on_recheck(void *self)
{
    step_task_start(((Fields *)self)->wizard, self, _("Reading the columns on both sides..."),
                    (StepTask){ .work = preview_all, .done = on_paired });
}

/* An editor holds one of the pairings, so none may open while new ones are on their way. */
static bool is_ready(void *self)
{
    return ((Fields *)self)->previews && !jobs_running(self);
}

static bool has_failed(void *self)
{
    return !((Fields *)self)->previews && !jobs_running(self);
}

static void go_on(void *self)
{
    const Fields *fields = self;
    bool settled = fields->previews && !fields->undecided;
    wizard_next(fields->wizard, settled ? OUTCOME_DONE : OUTCOME_SKIPPED);
}

static void on_accept(void *self)
{
    const Fields *fields = self;
    if (!fields->undecided || !fields->wizard->fresh) {
        go_on(self);
        return;
    }
    g_autofree char *text = g_strdup_printf(
        ngettext(
            "%u table still needs a decision. It may stop with an error when it starts; the others run.",
            "%u tables still need a decision. They may stop with an error when they start; the others run.",
            fields->undecided),
        fields->undecided);
    confirm_open(_("Accept the rest?"), text, NULL, _("Go on"), go_on, self);
}

static bool has_undecided(void *self)
{
    return ((Fields *)self)->undecided > 0;
}

static void on_toggle(void *self)
{
    Fields *fields = self;
    fields->show_all = !fields->show_all;
    fill_list(fields);
}

static char *script_of(const Fields *fields)
{
    GString *script = g_string_new(NULL);
    script_append_comment(script, _("ctsync creates these tables by itself when their entities start."));
    for (guint i = 0; i < fields->previews->len; i++) {
        g_autofree char *create = preview_create_table(fields->previews->pdata[i]);
        g_autofree char *sql = create ? fix_printable(FIX_ON_TARGET, create) : NULL;
        if (sql)
            g_string_append_printf(script, "\n%s%s\n", sql, g_str_has_suffix(sql, ";") ? "" : ";");
    }
    return g_string_free(script, FALSE);
}

static void on_save(void *self)
{
    g_autofree char *script = script_of(self);
    save_script_open("ctsync-6-mysql-tables.sql", script);
}

static void on_view(void *self)
{
    g_autofree char *script = script_of(self);
    sql_view_open(script);
}

static void on_back(void *self)
{
    wizard_back(((Fields *)self)->wizard);
}

static const char *preview_name(const void *row)
{
    return ((const TablePreview *)row)->entity->config->name;
}

static Role preview_attention(const void *row)
{
    const Finding *problem = preview_problem(row);
    return problem ? severity_role(problem->severity) : ROLE_PLAIN;
}

static char *preview_cell(void *self G_GNUC_UNUSED, const void *row, int column, Role *role)
{
    const TablePreview *preview = row;
    if (column != COLUMN_STATE)
        return g_strdup(column == COLUMN_TABLE ? preview->entity->config->name
                                               : preview->entity->target_name);
    *role = preview_attention(row);
    return g_strdup(preview_problem(preview)  ? _("needs a decision")
                    : !preview->entity->table ? _("not seen yet")
                    : !preview->target_asked  ? _("target not seen")
                    : preview->entity->target ? _("exists, and fits")
                                              : _("new table"));
}

static void draw_preview(const TablePreview *preview, Rect area)
{
    g_autoptr(Doc) doc = doc_new();
    g_autofree char *create = preview_create_table(preview);
    draw_rule(cut_top(&area, 1), preview->entity->config->name, create ? _("created when it starts") : NULL);
    if (preview_problem(preview))
        doc_finding(doc, preview_problem(preview));
    else if (!preview->entity->table)
        doc_text(
            doc, ROLE_PLAIN,
            _("Until ctsync can read this table, every column gets its proposed type, which loses nothing."));
    else if (create)
        doc_text(doc, ROLE_ACCENT, create);
    else
        doc_text(doc, ROLE_PLAIN, _("The target table fits the mapping."));
    doc_draw(doc, inset(area, 1));
}

static void fields_draw(void *self, Rect area)
{
    Fields *fields = self;
    guint count = fields->previews ? fields->previews->len : 0;
    g_autofree char *right = fields->undecided
                                 ? g_strdup_printf(_("to decide: %u of %u"), fields->undecided, count)
                                 : g_strdup_printf(ngettext("%u table", "%u tables", count), count);
    wizard_draw_title(fields->wizard, &area, _("fields"), fields->previews ? right : NULL);
    if (fields->failure) {
        g_autoptr(Doc) doc = doc_new();
        doc_finding(doc, fields->failure);
        doc_draw(doc, inset(area, 1));
        return;
    }
    if (list_typing(fields->list) || *list_filter(fields->list))
        list_draw_title(fields->list, cut_top(&area, 1), _("Filter"), NULL);
    int spare = area.height - (int)list_shown(fields->list)->len - 1;
    if (list_current(fields->list))
        draw_preview(list_current(fields->list), cut_bottom(&area, MAX(PREVIEW_ROWS, spare)));
    list_draw(fields->list, area, true);
}

static void fields_draw_status(void *self, Rect line)
{
    const Fields *fields = self;
    if (!fields->previews)
        draw_text(line, ROLE_WARNING, _("Press r to look at the server again."));
    else if (fields->undecided && !fields->wizard->fresh)
        draw_text(line, ROLE_WARNING,
                  _("Enter opens a table. Press a to go on; the dashboard offers any fix."));
    else if (fields->undecided)
        draw_text(line, ROLE_WARNING, _("Enter opens a table. Those that need no decision are ready."));
    else
        draw_text(line, ROLE_PLAIN, _("No table needs a decision. Press a to accept them all."));
}

static bool fields_key(void *self, int key)
{
    return list_key(((Fields *)self)->list, key);
}

static bool fields_typing(void *self)
{
    return list_typing(((Fields *)self)->list);
}

static void fields_free(void *self)
{
    Fields *fields = self;
    list_free(fields->list);
    g_clear_pointer(&fields->previews, g_ptr_array_unref);
    finding_free(fields->failure);
    g_free(fields);
}

void fields_open(Wizard *wizard)
{
    static const ListColumn columns[] = { { N_("TABLE"), .stretch = 1 },
                                          { N_("MYSQL TABLE"), .stretch = 1 },
                                          { N_("STATE"), .cells = 22 } };
    static const ListClass list_class = { columns, G_N_ELEMENTS(columns), preview_name, preview_cell,
                                          .attention = preview_attention };
    static const Binding bindings[] = {
        { 'a', "accept", N_("Accept all"), N_("Go on with the fields as they are"), on_accept,
          .offered = is_ready },
        { 'n', NULL, NULL, N_("Go on with the fields as they are"), on_accept, .offered = is_ready },
        { 'n', "skip", N_("Skip"), N_("Go on, and leave this as it is"), go_on, .offered = has_failed },
        { K_ENTER, "open", N_("Edit"), N_("Edit this table's fields"), on_open, .offered = is_ready },
        { 'l', "all", N_("List all"), N_("List all tables, or just those that need a decision"), on_toggle,
          .offered = has_undecided },
        { 'w', "save", N_("Save script"), N_("Write every CREATE TABLE to a file"), on_save,
          .offered = is_ready },
        { '/', "filter", N_("Filter"), .help = N_("Show only the names that match") },
        { 'v', "sql", N_("SQL"), N_("Show every CREATE TABLE"), on_view, .offered = is_ready },
        { 'r', "recheck", N_("Recheck"), N_("Look at the servers again"), .run = on_recheck },
        { K_ESCAPE, "back", N_("Back"), N_("Go back a page"), .run = on_back },
        { 0 },
    };
    static const ScreenClass class = { .draw = fields_draw,
                                       .bindings = bindings,
                                       .key = fields_key,
                                       .typing = fields_typing,
                                       .draw_status = fields_draw_status,
                                       .free = fields_free,
                                       .inherits_commands = true };
    Fields *fields = g_new(Fields, 1);
    *fields = (Fields){ .wizard = wizard, .list = list_new(&list_class, fields) };
    app_push(&class, fields);
    on_recheck(fields);
}
