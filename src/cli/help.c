#include "cli/help.h"

#include "cli/output/grid.h"

#include <glib/gi18n.h>

static char *format_option(const Option *option, const char *separator)
{
    return g_strconcat("--", option->name, option->value ? separator : NULL, option->value, NULL);
}

static void print_options(const Subcommand *command)
{
    print_line(stdout, "\n%s", _("Options:"));
    Grid *grid = grid_new("lll");
    for (const Option *option = options; option->name; option++) {
        if (!command_takes(command, option))
            continue;
        g_autofree char *spelling = format_option(option, " ");
        grid_add(grid, "");
        grid_take(grid,
                  option->letter ? g_strdup_printf("-%c, %s", option->letter, spelling) : g_strdup(spelling));
        grid_add(grid, _(option->summary));
    }
    grid_print(grid);
}

static void print_commands(void)
{
    print_line(stdout, "\n%s", _("Commands:"));
    Grid *grid = grid_new("lll");
    for (const Subcommand *command = commands; command->name; command++) {
        grid_add(grid, "");
        grid_take(grid, g_strconcat(command->name, " ", command->arguments, NULL));
        grid_add(grid, _(command->summary));
    }
    grid_print(grid);
}

void print_help(const Subcommand *command)
{
    if (command) {
        print_line(stdout, _("Usage: ctsync [-c FILE] %s [OPTION...] %s"), command->name, command->arguments);
        print_line(stdout, "%s", _(command->summary));
    } else {
        print_line(stdout, _("Usage: ctsync [-c FILE] [COMMAND [OPTION...]]\n"
                             "Keeps MySQL tables equal to SQL Server tables through Change Tracking.\n"
                             "Without a command, it opens the setup wizard or the dashboard."));
        print_commands();
    }
    print_options(command);
    putchar('\n');
    if (command && *command->arguments)
        print_line(stdout, _("ENTITY is a table such as dbo.orders, or a pattern such as 'sales.*'."));
    print_line(stdout, _("Exit status: 0 all is well, 1 something needs attention, 2 wrong usage or\n"
                         "configuration. The manual is in ctsync(1) and ctsync.conf(5)."));
}

void print_command_list(void)
{
    for (const Subcommand *command = commands; command->name; command++) {
        fputs(command->name, stdout);
        for (const Option *option = options; option->name; option++) {
            g_autofree char *spelling = format_option(option, "=");
            if (command_takes(command, option))
                printf(" %s", spelling);
        }
        putchar('\n');
    }
}
