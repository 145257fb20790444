#include "cli/output/grid.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>

/* A longer cell pushes its own row aside and not every other. */
enum { WIDEST_COLUMN = 48 };

struct Grid {
    const char *alignment;
    GPtrArray *cells;
};

Grid *grid_new(const char *alignment, const char *const *headings)
{
    Grid *grid = g_memdup2(&(Grid){ alignment, g_ptr_array_new_with_free_func(g_free) }, sizeof *grid);
    for (size_t i = 0; headings && alignment[i]; i++)
        grid_add(grid, headings[i]);
    return grid;
}

void grid_add(Grid *grid, const char *cell)
{
    g_ptr_array_add(grid->cells, text_printable(cell ? cell : "-", false));
}

void grid_take(Grid *grid, char *cell)
{
    grid_add(grid, cell);
    g_free(cell);
}

static void append_scalar(GString *text, const json_t *value)
{
    g_autofree char *dump = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    if (json_is_string(value))
        g_string_append_len(text, json_string_value(value), (gssize)json_string_length(value));
    else
        g_string_append(text, json_is_null(value) ? "NULL" : dump);
}

void grid_add_value(Grid *grid, const json_t *value)
{
    g_autoptr(GString) text = g_string_new(value ? "" : "-");
    if (value && !json_is_array(value))
        append_scalar(text, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        append_scalar(g_string_append(text, i ? ", " : ""), json_array_get(value, i));
    grid_take(grid, g_utf8_make_valid(text->str, (gssize)text->len));
}

int text_cells(const char *text)
{
    int cells = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        cells += g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
    }
    return cells;
}

void grid_print(Grid *grid)
{
    size_t columns = strlen(grid->alignment);
    g_autofree int *widths = g_new0(int, columns);
    for (guint i = 0; i < grid->cells->len; i++)
        widths[i % columns] = CLAMP(text_cells(grid->cells->pdata[i]), widths[i % columns], WIDEST_COLUMN);

    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < grid->cells->len; i++) {
        const char *cell = grid->cells->pdata[i];
        int gap = MAX(widths[i % columns] - text_cells(cell), 0);
        bool right = grid->alignment[i % columns] == 'r';
        g_string_append_printf(line, "%*s%s%*s", right ? gap : 0, "", cell, right ? 2 : gap + 2, "");
        if ((i + 1) % columns == 0) {
            puts(g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
    g_ptr_array_unref(grid->cells);
    g_free(grid);
}
