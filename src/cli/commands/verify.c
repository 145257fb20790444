/* verify and repair: both report the differences of whole tables. */
#include "cli/command.h"
#include "cli/output/grid.h"
#include "cli/remote.h"
#include "common/text.h"
#include "protocol/labels.h"

#include <glib/gi18n.h>

enum { SAMPLES_SHOWN = 10 };
static const char *const kinds[] = { N_("missing"), N_("extra"), N_("different"), NULL };

static bool differs(const json_t *entity)
{
    return member_int(entity, "missing", 0) || member_int(entity, "extra", 0) ||
           member_int(entity, "different", 0);
}

static bool has_finding(const json_t *entity)
{
    return json_is_object(json_object_get(entity, "finding"));
}

static const char *outcome(const json_t *entity)
{
    if (!differs(entity))
        return has_finding(entity) ? _("failed") : _("equal");
    return member_flag(entity, "repaired") ? _("repaired") : _("not equal");
}

static void print_counts(const json_t *entities)
{
    const char *headings[] = { _("ENTITY"), _("SOURCE ROWS"), _("TARGET ROWS"), _("MISSING"),
                               _("EXTRA"),  _("DIFFERENT"),   _("RESULT") };
    Grid *grid = grid_new("lrrrrrl", headings);
    for (size_t i = 0; i < json_array_size(entities); i++) {
        const json_t *entity = json_array_get(entities, i);
        bool compared = differs(entity) || !has_finding(entity);
        grid_add(grid, member_text(entity, "name"));
        grid_take(grid, count_label(member_int(entity, "source_rows", UNKNOWN)));
        grid_take(grid, count_label(member_int(entity, "target_rows", UNKNOWN)));
        for (const char *const *kind = kinds; *kind; kind++)
            grid_take(grid, count_label(member_int(compared ? entity : NULL, *kind, UNKNOWN)));
        grid_add(grid, outcome(entity));
    }
    grid_print(grid);
}

static void print_samples(const json_t *entity, int limit)
{
    const json_t *samples = json_object_get(entity, "samples");
    if (json_array_size(samples) == 0)
        return;
    putchar('\n');
    print_line(stdout, _("Keys of rows that differ in %s, at most %d of each kind:"),
               member_text(entity, "name"), limit);
    int shown[G_N_ELEMENTS(kinds)] = { 0 };
    Grid *grid = grid_new("llll", NULL);
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        int kind = text_choice(kinds, member_text(sample, "kind"), 0);
        if (shown[kind]++ >= limit)
            continue;
        grid_add(grid, "");
        grid_add(grid, _(kinds[kind]));
        grid_add_value(grid, json_object_get(sample, "key"));
        grid_add_value(grid, json_object_get(sample, "columns"));
    }
    grid_print(grid);
}

static void print_details(const Invocation *call, const json_t *entity)
{
    int64_t in_flight = member_int(entity, "in_flight", 0);
    if (in_flight > 0) {
        g_autofree char *count = text_count(in_flight);
        putchar('\n');
        print_line(stdout,
                   ngettext("%s has %s row with a change still to be applied, which is not counted.",
                            "%s has %s rows with changes still to be applied, which are not counted.",
                            in_flight),
                   member_text(entity, "name"), count);
    }
    if (!member_flag(entity, "repaired"))
        print_samples(entity, call->options.dry_run ? 100 : SAMPLES_SHOWN);
    g_autoptr(Finding) finding = finding_from_json(json_object_get(entity, "finding"));
    if (finding) {
        putchar('\n');
        print_finding(stdout, call->config, finding);
    }
}

int run_comparison(Invocation *call, Finding **why)
{
    Command command = { call->kind, call->arguments, .dry_run = call->options.dry_run,
                        .yes = call->options.yes };
    g_autoptr(json_t) result = ask_anywhere(call->config, &command, call->cancel, why);
    if (!result)
        return EXIT_ATTENTION;
    const json_t *entities = json_object_get(result, "entities");
    if (call->options.json)
        print_json(json_incref(result));
    else
        print_counts(entities);

    bool well = true;
    for (size_t i = 0; i < json_array_size(entities); i++) {
        const json_t *entity = json_array_get(entities, i);
        well &= !has_finding(entity) && (!differs(entity) || member_flag(entity, "repaired"));
        if (!call->options.json)
            print_details(call, entity);
    }
    if (!well && call->options.dry_run && !call->options.json) {
        putchar('\n');
        print_line(stdout,
                   _("Nothing was changed. A repair writes the missing and different rows, and deletes "
                     "the extra ones."));
    }
    return well ? EXIT_WELL : EXIT_ATTENTION;
}
