/* row, changes and resync: the commands about single rows. */
#include "cli/ask.h"
#include "cli/output/grid.h"
#include "common/text.h"
#include "query/query.h"

#include <glib/gi18n.h>
#include <inttypes.h>

/* The first argument is the entity, and the others are its key. */
static json_t *ask_about_row(Invocation *call, CommandKind kind, Finding **why)
{
    char *entity[] = { call->arguments[0], NULL };
    return ask_anywhere(call, &(Command){ kind, entity, .key = call->arguments + 1 }, why);
}

static void print_fields(const json_t *row)
{
    const json_t *fields = json_object_get(row, "fields");
    Grid *grid = grid_new("llll");
    grid_add(grid, "");
    grid_add(grid, _("COLUMN"));
    grid_add(grid, _("SOURCE"));
    grid_add(grid, _("TARGET"));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        static const char *const sides[][2] = { { "in_source", "source" }, { "in_target", "target" } };
        const json_t *field = json_array_get(fields, i);
        grid_add(grid, member_flag(field, "differs") ? "!" : "");
        grid_add(grid, member_text(field, "name"));
        for (size_t side = 0; side < G_N_ELEMENTS(sides); side++) {
            if (member_flag(row, sides[side][0]))
                grid_add_value(grid, json_object_get(field, sides[side][1]));
            else
                grid_add(grid, NULL);
        }
    }
    grid_print(grid);
}

static Grid *changes_grid(void)
{
    Grid *grid = grid_new("rlll");
    grid_add(grid, _("VERSION"));
    grid_add(grid, _("OPERATION"));
    grid_add(grid, _("KEY"));
    grid_add(grid, _("CHANGED COLUMNS"));
    return grid;
}

static void add_change(Grid *grid, const json_t *change, const json_t *key)
{
    const json_t *columns = json_object_get(change, "columns");
    grid_add_value(grid, json_object_get(change, "version"));
    grid_add_value(grid, json_object_get(change, "operation"));
    grid_add_value(grid, key);
    if (json_is_array(columns))
        grid_add_value(grid, columns);
    else
        grid_add(grid, NULL);
}

static bool row_differs(const json_t *row)
{
    const json_t *fields = json_object_get(row, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (member_flag(json_array_get(fields, i), "differs"))
            return true;
    return member_flag(row, "in_source") != member_flag(row, "in_target");
}

static const char *describe_row(const json_t *row)
{
    bool in_source = member_flag(row, "in_source"), in_target = member_flag(row, "in_target");
    if (in_source && in_target)
        return row_differs(row) ? _("The row differs in the marked columns.")
                                : _("The row is equal on both sides.");
    if (in_source || in_target)
        return in_source ? _("The row is missing from the target.") : _("The row is only in the target.");
    return _("Neither side has a row with this key.");
}

static void print_row(const json_t *row)
{
    print_line(stdout, "%s", describe_row(row));
    if (member_flag(row, "in_source") || member_flag(row, "in_target"))
        print_fields(row);
    putchar('\n');
    const json_t *change = json_object_get(row, "change");
    if (!json_is_object(change)) {
        print_line(stdout, _("Change Tracking has no change of this row."));
        return;
    }
    print_line(stdout, "%s",
               member_flag(change, "pending") ? _("Its last change is still to be applied:")
                                              : _("Its last change has been read:"));
    Grid *grid = changes_grid();
    add_change(grid, change, json_object_get(row, "key"));
    grid_print(grid);
}

int run_row(Invocation *call)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(json_t) row = ask_about_row(call, COMMAND_ROW, &why);
    if (!row)
        return report_failure_as(call->options.json, call->config, why);
    if (call->options.json)
        print_json(row);
    else
        print_row(row);
    return row_differs(row) ? EXIT_ATTENTION : EXIT_WELL;
}

static void print_changes(const json_t *result)
{
    int64_t total = member_int(result, "total", 0);
    g_autofree char *count = text_count(total);
    g_autofree char *since = g_strdup_printf("%" PRId64, member_int(result, "since", 0));
    print_line(stdout,
               ngettext("%s has %s row that changed after version %s.",
                        "%s has %s rows that changed after version %s.", total),
               member_text(result, "entity"), count, since);
    const json_t *changes = json_object_get(result, "changes");
    if (json_array_size(changes) == 0)
        return;
    Grid *grid = changes_grid();
    for (size_t i = 0; i < json_array_size(changes); i++)
        add_change(grid, json_array_get(changes, i), json_object_get(json_array_get(changes, i), "key"));
    grid_print(grid);
}

int run_changes(Invocation *call)
{
    Command command = { COMMAND_CHANGES, .entities = call->arguments };
    const char *limit = call->options.limit;
    if (limit && !g_ascii_string_to_signed(limit, 10, 1, MOST_CHANGES, &command.limit, NULL))
        return usage_error(_("--limit takes a number from 1 to %d, not \"%s\"."), MOST_CHANGES, limit);
    g_autoptr(Finding) why = NULL;
    g_autoptr(json_t) result = ask_anywhere(call, &command, &why);
    if (!result)
        return report_failure_as(call->options.json, call->config, why);
    if (call->options.json)
        print_json(result);
    else
        print_changes(result);
    return EXIT_WELL;
}

int run_resync(Invocation *call)
{
    g_autoptr(Finding) why = NULL;
    g_autoptr(CommandResult) result =
        result_decode(&command_result_codec, ask_about_row(call, COMMAND_RESYNC, &why), &why);
    if (!result)
        return report_failure(call->config, why);
    print_line(stdout, "%s",
               result->deleted ? _("The source has no such row, so it was deleted from the target.")
                               : _("The row was written to the target."));
    return EXIT_WELL;
}
