#include "config/values.h"

#include "config/file.h"

#include <glib/gi18n.h>
#include <string.h>

bool reader_refuse(const Reader *reader, const config_setting_t *setting, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return config_refuse(reader->error, "%s:%u: %s", reader->path,
                         MAX(config_setting_source_line(setting), 1), cause);
}

static void append_names(GString *list, const Key *keys)
{
    for (; keys && keys->name; keys++)
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", keys->name);
}

static bool refuse_key(const Reader *reader, const config_setting_t *setting, const Key *keys,
                       const Key *more)
{
    static const char *const secrets[] = { "password", "passwd", "pass", "pwd", NULL };
    const char *name = config_setting_name(setting);
    if (g_strv_contains(secrets, name))
        return reader_refuse(
            reader, setting,
            _("A password is not kept in this file. Name an environment variable in password_env or a file "
              "in password_file, or give neither to be asked for it."));
    const Key *nearest = keys_nearest(keys, more, name);
    if (nearest)
        return reader_refuse(reader, setting, _("There is no setting \"%.60s\" here. Did you mean \"%s\"?"),
                             name, nearest->name);
    g_autoptr(GString) list = g_string_new(NULL);
    append_names(list, keys);
    append_names(list, more);
    return reader_refuse(reader, setting, _("There is no setting \"%.60s\" here. Expected one of: %s."), name,
                         list->str);
}

bool reader_check_group(const Reader *reader, const config_setting_t *group, const Key *keys, const Key *more)
{
    if (!config_setting_is_group(group))
        return reader_refuse(reader, group, _("Expected a group in braces, such as { %s = ...; }."),
                             keys->name);
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *setting = config_setting_get_elem(group, i);
        if (!keys_find(keys, config_setting_name(setting)) && !keys_find(more, config_setting_name(setting)))
            return refuse_key(reader, setting, keys, more);
    }
    return true;
}

/* Any scalar as a word in lower case, so that quotes around a number or a flag do no harm. Otherwise empty.
 */
static char *trimmed_word(const config_setting_t *setting)
{
    switch (config_setting_type(setting)) {
    case CONFIG_TYPE_STRING:
        return g_strstrip(g_ascii_strdown(config_setting_get_string(setting), -1));
    case CONFIG_TYPE_INT64:
        return g_strdup_printf("%lld", config_setting_get_int64(setting));
    case CONFIG_TYPE_BOOL:
        return g_strdup(config_setting_get_bool(setting) ? "true" : "false");
    default:
        return g_strdup("");
    }
}

/* An empty text reads as NULL. */
static bool read_text(const Reader *reader, const config_setting_t *setting, const Key *key, char **into)
{
    const char *text = config_setting_get_string(setting);
    if (!text || !g_utf8_validate(text, -1, NULL))
        return reader_refuse(reader, setting, _("Expected a text in double quotes for %s."), key->name);
    g_autoptr(GError) error = NULL;
    if (*text && key->check && !key->check(text, &error))
        return reader_refuse(reader, setting, "%s", error->message);
    *into = *text ? g_strdup(text) : NULL;
    return true;
}

static void make_absolute(const Reader *reader, char **path)
{
    if (!*path || g_path_is_absolute(*path))
        return;
    g_autofree char *given = *path;
    *path = g_str_has_prefix(given, "~/") ? g_build_filename(g_get_home_dir(), given + 2, NULL)
                                          : g_build_filename(reader->folder, given, NULL);
}

/* One text stands for a list of one. */
static bool read_list(const Reader *reader, const config_setting_t *setting, const Key *key, GStrv *into)
{
    bool many = config_setting_is_list(setting);
    int count = many ? config_setting_length(setting) : 1;
    *into = count ? g_new0(char *, count + 1) : NULL;
    for (int i = 0; i < count; i++) {
        if (!read_text(reader, many ? config_setting_get_elem(setting, i) : setting, key, &(*into)[i]))
            return false;
        if (!(*into)[i] && key->kind == KIND_COMMAND && i)
            (*into)[i] = g_strdup("");
        if (!(*into)[i])
            return reader_refuse(reader, setting, _("The list %s holds an empty text."), key->name);
    }
    return true;
}

static bool read_command(const Reader *reader, const config_setting_t *setting, const Key *key, GStrv *into)
{
    g_autofree char *line = NULL;
    if (!(config_setting_is_list(setting) ? read_list(reader, setting, key, into)
                                          : read_text(reader, setting, key, &line)))
        return false;
    if (line && (!g_shell_parse_argv(line, NULL, into, NULL) || !***into))
        return reader_refuse(
            reader, setting,
            _("The command cannot be split into words. Check its quotes, or write it as a list."));
    if (*into && **into && strchr(**into, '/'))
        make_absolute(reader, *into);
    return true;
}

static bool read_number(const Reader *reader, const config_setting_t *setting, const Key *key, gint64 most,
                        gint64 *into)
{
    g_autofree char *word = trimmed_word(setting);
    return g_ascii_string_to_signed(word, 10, key->least, most, into, NULL) ||
           reader_refuse(reader, setting, _("Expected a whole number from %d to %lld for %s."), key->least,
                         (long long)most, key->name);
}

static bool read_duration(const Reader *reader, const config_setting_t *setting, const Key *key, int *into)
{
    g_autofree char *word = trimmed_word(setting);
    int seconds = 0;
    if (!g_strv_contains((const char *[]){ "off", "false", "0", NULL }, word) &&
        !duration_parse(word, &seconds))
        return reader_refuse(
            reader, setting,
            _("Expected a time with its unit for %s, such as \"7 days\", \"90 min\" or \"30s\"."), key->name);
    if (seconds % key->least)
        return reader_refuse(reader, setting, _("Expected a whole number of minutes for %s."), key->name);
    *into = seconds / key->least;
    return true;
}

static bool read_choice(const Reader *reader, const config_setting_t *setting, const Key *key, int *into)
{
    static const char *const flags[] = { "false", "true", NULL };
    const char *const *words = key->words ? key->words : flags;
    g_autofree char *word = trimmed_word(setting);
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; words[i]; i++) {
        if (g_str_equal(words[i], word)) {
            *into = i;
            return true;
        }
        g_string_append_printf(list, key->words ? "%s\"%s\"" : "%s%s", i ? ", " : "", words[i]);
    }
    return reader_refuse(reader, setting, _("Expected one of these for %s: %s."), key->name, list->str);
}

static bool read_marker(const Reader *reader, const config_setting_t *setting, const Key *key, char **into)
{
    g_autofree char *word = trimmed_word(setting);
    if (g_str_equal(word, "true"))
        *into = g_strdup(DEFAULT_MARKER);
    return *into || g_str_equal(word, "false") || read_text(reader, setting, key, into);
}

static bool read_speed(const Reader *reader, const config_setting_t *setting, const Key *key, Speed *into)
{
    int preset = SPEED_CUSTOM;
    bool group = config_setting_is_group(setting);
    if (!group && !read_choice(reader, setting, key, &preset))
        return false;
    *into = speed_preset(preset);
    return !group || (reader_check_group(reader, setting, speed_keys, NULL) &&
                      reader_fill(reader, setting, speed_keys, into));
}

static bool read_value(const Reader *reader, const config_setting_t *setting, const Key *key, void *member)
{
    gint64 number = 0;
    int choice = 0;
    bool ok = true;
    switch (key->kind) {
    case KIND_TEXT:
        return read_text(reader, setting, key, member);
    case KIND_PATH:
        ok = read_text(reader, setting, key, member);
        make_absolute(reader, member);
        return ok;
    case KIND_MARKER:
        return read_marker(reader, setting, key, member);
    case KIND_LIST:
        return read_list(reader, setting, key, member);
    case KIND_COMMAND:
        return read_command(reader, setting, key, member);
    case KIND_NUMBER:
        ok = read_number(reader, setting, key, key->most, &number);
        *(int *)member = (int)number;
        return ok;
    case KIND_VERSION:
        return read_number(reader, setting, key, G_MAXINT64, member);
    case KIND_DURATION:
        return read_duration(reader, setting, key, member);
    case KIND_FLAG:
    case KIND_SWITCH:
        ok = read_choice(reader, setting, key, &choice);
        *(bool *)member = choice;
        return ok;
    case KIND_CHOICE:
        return read_choice(reader, setting, key, member);
    case KIND_SPEED:
        return read_speed(reader, setting, key, member);
    default:
        return true;
    }
}

bool reader_fill(const Reader *reader, const config_setting_t *group, const Key *keys, void *object)
{
    for (; keys->name; keys++) {
        const config_setting_t *setting = config_setting_get_member(group, keys->name);
        if (setting && !read_value(reader, setting, keys, KEY_MEMBER(void, keys, object)))
            return false;
    }
    return true;
}
