#include "cli/arguments.h"

#include "config/endpoint.h"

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

static int refuse_password(void)
{
    return usage_error(
        _("Passwords and connection strings do not go on the command line. The pipeline's file "
          "names the servers, and has password_env or password_file. An administrator's password "
          "goes in CTSYNC_ADMIN_PASSWORD."));
}

/* For a word such as --name, --name=value or -n. */
static const Option *find_option(const char *word)
{
    bool is_long = word[1] == '-';
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    for (const Option *option = options; option->name; option++)
        if (is_long ? g_str_equal(option->name, name) : option->letter == word[1] && !word[2])
            return option;
    return NULL;
}

/* GLib's message would repeat the whole word, and with it a value such as that of -pSECRET. */
static int refuse_option(const char *word)
{
    int length = word[1] == '-' ? (int)strspn(word, G_CSET_a_2_z G_CSET_A_2_Z "-_") : 2;
    g_autofree char *name = g_strndup(word, length);
    if (g_regex_match_simple("^-p|pass|pwd", name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return refuse_password();
    return usage_error(
        _("The option %s is unknown or wrongly written. Try \"ctsync --help\". A value that begins "
          "with a dash goes after \"--\"."),
        name);
}

static int check_option_words(char **argv)
{
    for (char **word = argv + 1; *word && !g_str_equal(*word, "--"); word++) {
        if (**word != '-' || !(*word)[1])
            continue;
        const Option *option = find_option(*word);
        bool has_value = strchr(*word, '=') != NULL;
        if (!option || (has_value && !option->value))
            return refuse_option(*word);
        if (option->value && !has_value && word[1])
            word++;
    }
    return EXIT_WELL;
}

/* Later messages repeat these. Only a row's key may be any text. */
static bool holds_password(Options *values, char **words, const Subcommand *command)
{
    for (const Option *option = options; option->name; option++)
        if (option->value && is_given(values, option) &&
            text_may_hold_password(*(char **)slot(values, option)))
            return true;
    bool takes_key = command && strstr(command->arguments, "KEY");
    for (int i = 0; words && words[i] && !(takes_key && i > 1); i++)
        if (text_may_hold_password(words[i]))
            return true;
    return values->admin_user && user_may_hold_password(values->admin_user);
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

static const Subcommand *find_command(const char *name)
{
    for (const Subcommand *command = commands; command->name; command++)
        if (g_str_equal(command->name, name))
            return command;
    return NULL;
}

/* After an option, a stray word may be a password, as in --admin-user sa SECRET. */
static int refuse_command(const char *name, bool comes_first)
{
    return comes_first
               ? usage_error(_("There is no command \"%s\". Try \"ctsync --help\"."), name)
               : usage_error(_("The word after the options is not a command. Try \"ctsync --help\"."));
}

static int check_usage(Invocation *call, const Subcommand *command)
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
        return usage_error(_("%s takes no arguments."), command->name);
    if (count < command->least || count > command->most)
        return usage_error(_("%s takes these arguments: %s"), command->name, command->arguments);
    for (char **argument = call->arguments; *argument; argument++)
        if (!g_utf8_validate(*argument, -1, NULL))
            return usage_error(_("The argument \"%s\" is not UTF-8."), *argument);
    if (values->read_only && (values->apply || (command->acts && !values->dry_run)))
        return usage_error(_("%s would change something, which --read-only forbids."), command->name);
    return EXIT_WELL;
}

bool arguments_parse(char **argv, Invocation *call, const Subcommand **command)
{
    g_auto(GStrv) words = NULL;
    *command = NULL;
    if (check_option_words(argv) != EXIT_WELL || !parse_options(argv, &call->options, &words))
        return false;
    char **word = words;
    if (word && g_str_equal(*word, "help")) {
        call->options.help = TRUE;
        word++;
    }
    if (word && *word)
        *command = find_command(*word);
    if (holds_password(&call->options, word, *command))
        return refuse_password() == EXIT_WELL;
    if (word && *word) {
        if (!*command)
            return refuse_command(*word, *argv[1] != '-') == EXIT_WELL;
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
