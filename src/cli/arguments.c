#include "cli/arguments.h"

#include <glib/gi18n.h>
#include <string.h>

static void *slot(Options *values, const Option *option)
{
    return (char *)values + option->offset;
}

static bool is_given(Options *values, const Option *option)
{
    return option->value ? *(char **)slot(values, option) != NULL : *(gboolean *)slot(values, option);
}

/* Values are taken as bytes: converting them by the locale would refuse UTF-8 names under cron. */
static bool parse_options(char **argv, Options *values, GStrv *words)
{
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    for (const Option *option = options; option->name; option++) {
        GOptionEntry entry = { .long_name = option->name,
                               .short_name = option->letter,
                               .arg = option->value ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
                               .arg_data = slot(values, option) };
        g_array_append_val(entries, entry);
    }
    GOptionEntry rest = { .long_name = G_OPTION_REMAINING,
                          .arg = G_OPTION_ARG_FILENAME_ARRAY,
                          .arg_data = words };
    g_array_append_val(entries, rest);

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, (GOptionEntry *)entries->data, NULL);
    g_auto(GStrv) copy = g_strdupv(argv);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse_strv(context, &copy, &error))
        return true;
    usage_error(_("%s. Try \"ctsync --help\". A value that begins with a dash goes after \"--\"."),
                error->message);
    return false;
}

static const Command *find_command(const char *name)
{
    for (const Command *command = commands; command->name; command++)
        if (g_str_equal(command->name, name))
            return command;
    usage_error(_("There is no command \"%s\". Try \"ctsync --help\"."), name);
    return NULL;
}

static int check_usage(Invocation *call, const Command *command)
{
    Options *values = &call->options;
    for (const Option *option = options; option->name; option++)
        if (is_given(values, option) && !command_takes(command, option))
            return command ? usage_error(_("%s has no option --%s. Try \"ctsync %s --help\"."), command->name,
                                         option->name, command->name)
                           : usage_error(_("--%s needs a command. Try \"ctsync --help\"."), option->name);
    if (!command)
        return EXIT_WELL;

    guint count = g_strv_length(call->arguments);
    if (count > 0 && command->most == 0)
        return usage_error(_("%s takes no arguments, but got \"%s\"."), command->name, call->arguments[0]);
    if (count < command->least || count > command->most)
        return usage_error(_("%s takes these arguments: %s"), command->name, command->arguments);
    for (char **argument = call->arguments; *argument; argument++)
        if (!g_utf8_validate(*argument, -1, NULL))
            return usage_error(_("The argument \"%s\" is not UTF-8."), *argument);
    if (values->read_only && (values->apply || (command->acts && !values->dry_run)))
        return usage_error(_("%s would change something, which --read-only forbids."), command->name);
    return EXIT_WELL;
}

bool arguments_parse(char **argv, Invocation *call, const Command **command)
{
    g_auto(GStrv) words = NULL;
    *command = NULL;
    if (!parse_options(argv, &call->options, &words))
        return false;
    char **word = words;
    if (word && g_str_equal(*word, "help")) {
        call->options.help = TRUE;
        word++;
    }
    if (word && *word) {
        *command = find_command(*word);
        if (!*command)
            return false;
        call->name = (*command)->name;
        call->arguments = g_strdupv(word + 1);
    }
    return call->options.help || check_usage(call, *command) == EXIT_WELL;
}

void invocation_clear(Invocation *call)
{
    for (const Option *option = options; option->name; option++)
        if (option->value)
            g_free(*(char **)slot(&call->options, option));
    g_strfreev(call->arguments);
    g_clear_pointer(&call->config, config_unref);
}
