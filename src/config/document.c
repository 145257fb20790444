/* libconfig 1.5's parser drops comments, wraps large integers, turns HOST\new into two lines, follows
 * @include, and calls every mistake a "syntax error". So its tree is built here. */
#include "config/document.h"

#include "config/config.h"
#include "config/file.h"
#include "config/keys.h"

#include <glib/gi18n.h>
#include <string.h>

enum { DEEPEST = 8, MOST_SETTINGS_IN_GROUP = 100, MOST_VALUES = 1000000, MOST_DIGITS = 18 };

typedef struct {
    const char *at, *path;
    int line;
    GArray *comments;
    int values;
    const config_setting_t *latest;        /* the last named setting, or group in a list, that has begun */
    const config_setting_t *first_on_line; /* what a comment at the end of this line is about, if anything */
    guint unplaced;                        /* the first comment that waits for a setting to follow */
    int long_text_line;                    /* where the last text began, if it spans lines */
    bool backslash_is_plain;
    bool lists_names;
    GError **error;
} Pass;

static bool refuse_at(const Pass *pass, int line, const char *cause)
{
    return config_refuse(pass->error, "%s:%d: %s", pass->path, line, cause);
}

static bool expected(const Pass *pass, const char *what)
{
    if (pass->long_text_line)
        return refuse_at(pass, pass->long_text_line,
                         _("The text that begins here lacks its closing double quote."));
    if (g_str_has_prefix(pass->at, "/*"))
        return refuse_at(pass, pass->line, _("The comment that begins here lacks its closing */."));
    if (*pass->at == '@')
        return refuse_at(pass, pass->line, _("@include is not supported. A pipeline is one file."));
    if (!*pass->at || g_ascii_isprint(*pass->at))
        return refuse_at(pass, pass->line, what);
    return config_refuse(
        pass->error,
        _("%s:%d: The character U+%04X does not belong here. Use plain spaces and straight double quotes."),
        pass->path, pass->line, g_utf8_get_char(pass->at));
}

static void skip(Pass *pass, size_t length)
{
    for (; length; length--) {
        if (*pass->at++ != '\n')
            continue;
        pass->line++;
        pass->first_on_line = NULL;
    }
}

static char take(Pass *pass)
{
    if (!pass->first_on_line)
        pass->first_on_line = pass->latest;
    return *pass->at++;
}

static size_t comment_length(const char *at)
{
    if (*at == '#' || (at[0] == '/' && at[1] == '/'))
        return strcspn(at, "\r\n");
    if (at[0] != '/' || at[1] != '*')
        return 0;
    for (const char *end = at + 2; *end; end++)
        if (end[0] == '*' && end[1] == '/')
            return end + 2 - at;
    return 0;
}

static char peek(Pass *pass)
{
    for (;;) {
        skip(pass, strspn(pass->at, " \t\r\n\f"));
        size_t length = comment_length(pass->at);
        if (!length)
            return *pass->at;
        Comment comment = { g_strndup(pass->at, length), pass->first_on_line, false };
        g_array_append_val(pass->comments, comment);
        skip(pass, length);
    }
}

static void place_comments(Pass *pass, const config_setting_t *setting, bool closing)
{
    for (; pass->unplaced < pass->comments->len; pass->unplaced++) {
        Comment *comment = &g_array_index(pass->comments, Comment, pass->unplaced);
        if (!comment->setting)
            *comment = (Comment){ comment->text, setting, closing };
    }
}

/* Its value will give it a type. NULL for a name that the group has already. */
static config_setting_t *add_setting(const Pass *pass, config_setting_t *parent, const char *name)
{
    config_setting_t *setting = config_setting_add(parent, name, CONFIG_TYPE_NONE);
    if (setting)
        setting->line = pass->line;
    return setting;
}

static void begin_setting(Pass *pass, const config_setting_t *setting)
{
    pass->latest = setting;
    place_comments(pass, setting, false);
    if (!pass->first_on_line)
        pass->first_on_line = setting;
}

/* What a backslash, already taken, stands for. Before anything unknown it is itself. */
static char take_escape(Pass *pass)
{
    static const char letters[] = "\\\"nrtf", meanings[] = "\\\"\n\r\t\f";
    const char *at = pass->at, *letter = *at ? strchr(letters, *at) : NULL;
    if (pass->backslash_is_plain && *at != '\\' && *at != '"')
        return '\\';
    if (g_ascii_tolower(*at) == 'x' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2])) {
        pass->at += 3;
        return (char)(g_ascii_xdigit_value(at[1]) << 4 | g_ascii_xdigit_value(at[2]));
    }
    pass->at += letter != NULL;
    return letter ? meanings[letter - letters] : '\\';
}

static bool pass_text(Pass *pass, GString *text)
{
    int line = pass->line;
    for (take(pass); *pass->at != '"';) {
        if (!*pass->at) {
            pass->long_text_line = pass->long_text_line ? pass->long_text_line : line;
            return expected(pass, NULL);
        }
        char next = take(pass);
        pass->line += next == '\n';
        if (next == '\\' && !(next = take_escape(pass)))
            return refuse_at(pass, pass->line, _("A text cannot hold the character \\x00."));
        g_string_append_c(text, next);
    }
    take(pass);
    if (pass->line > line && !pass->long_text_line)
        pass->long_text_line = line;
    return true;
}

/* Texts that follow each other are joined, which in a list of names would hide a forgotten comma. */
static bool pass_texts(Pass *pass, config_setting_t *setting)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    do {
        const char *text = pass->at;
        int line = pass->line;
        if (!pass_text(pass, joined))
            return false;
        int length = (int)(pass->at - text);
        if (peek(pass) == '"' && pass->lists_names && !pass->long_text_line)
            return config_refuse(
                pass->error, _("%s:%d: A comma is missing after %.*s. Write the list as [ \"a\", \"b\" ]."),
                pass->path, line, length, text);
    } while (*pass->at == '"');
    return config_setting_set_string(setting, joined->str);
}

static bool pass_word(Pass *pass, config_setting_t *setting)
{
    size_t length = strspn(pass->at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._");
    g_autofree char *word = g_ascii_strdown(pass->at, (gssize)length);
    size_t sign = *word == '-' || *word == '+', digits = strspn(word + sign, G_CSET_DIGITS);
    if (digits && !word[sign + digits + strspn(word + sign + digits, "l")]) {
        word[sign + digits] = '\0';
        if (digits > MOST_DIGITS)
            config_setting_set_string(setting, word);
        else
            config_setting_set_int64(setting, g_ascii_strtoll(word, NULL, 10));
    } else if (g_str_equal(word, "true") || g_str_equal(word, "false")) {
        config_setting_set_bool(setting, *word == 't');
    } else {
        return expected(pass,
                        _("Expected a value: a whole number, true, false, or a text in double quotes."));
    }
    pass->at += length;
    return true;
}

static bool pass_group(Pass *pass, config_setting_t *group, int depth, char closer);
static bool pass_list(Pass *pass, config_setting_t *list, int depth, char closer);

static bool pass_value(Pass *pass, config_setting_t *setting, int depth)
{
    char first = peek(pass);
    if (depth > DEEPEST)
        return refuse_at(pass, pass->line, _("The brackets are nested too deeply."));
    if (++pass->values > MOST_VALUES)
        return refuse_at(pass, pass->line, _("A pipeline file has at most 1,000,000 values."));
    if (first != '{' && first != '(' && first != '[')
        return first == '"' ? pass_texts(pass, setting) : pass_word(pass, setting);
    setting->type = take(pass) == '{' ? CONFIG_TYPE_GROUP : CONFIG_TYPE_LIST;
    return first == '{' ? pass_group(pass, setting, depth + 1, '}')
                        : pass_list(pass, setting, depth + 1, first == '(' ? ')' : ']');
}

static bool pass_list(Pass *pass, config_setting_t *list, int depth, char closer)
{
    for (int line = pass->line; peek(pass) != closer;) {
        if (!*pass->at)
            return refuse_at(pass, line, _("The list that begins here lacks its closing bracket."));
        if (config_setting_length(list) == MOST_ENTITIES)
            return refuse_at(
                pass, line, _("A list has at most 10,000 entries. Split the tables over several pipelines."));
        config_setting_t *entry = add_setting(pass, list, NULL);
        if (*pass->at == '{')
            begin_setting(pass, entry);
        else
            place_comments(pass, list, false);
        if (!pass_value(pass, entry, depth))
            return false;
        if (peek(pass) == ',')
            pass->at++;
        else if (*pass->at && *pass->at != closer)
            return expected(pass, _("Expected a comma, or the bracket that closes the list."));
    }
    place_comments(pass, list, true);
    take(pass);
    return true;
}

static bool pass_setting(Pass *pass, config_setting_t *group, int depth)
{
    static const char *const windows_names[] = { "host", "instance", "user", NULL };
    if (!g_ascii_isalpha(*pass->at))
        return expected(pass, depth ? _("Expected the name of a setting, or the } that closes the group.")
                                    : _("Expected the name of a setting."));
    size_t length = strspn(pass->at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
    g_autofree char *name = g_ascii_strdown(pass->at, (gssize)length);
    if (g_str_equal(name, "true") || g_str_equal(name, "false"))
        return expected(pass, _("Expected the name of a setting."));
    config_setting_t *setting = add_setting(pass, group, name);
    if (!setting)
        return refuse_at(pass, pass->line, _("This setting appears twice in its group."));
    begin_setting(pass, setting);
    pass->at += length;
    if (peek(pass) != '=' && *pass->at != ':') {
        pass->line = (int)setting->line;
        return expected(pass, _("Expected = after the name of a setting."));
    }
    take(pass);
    pass->backslash_is_plain = g_strv_contains(windows_names, name);
    pass->lists_names = key_lists_names(name);
    if (!pass_value(pass, setting, depth))
        return false;
    if (peek(pass) == ';' || *pass->at == ',') {
        take(pass);
        pass->long_text_line = 0;
    }
    return true;
}

static bool pass_group(Pass *pass, config_setting_t *group, int depth, char closer)
{
    for (int line = pass->line; peek(pass) != closer;) {
        if (!*pass->at)
            return refuse_at(pass, line, _("The group that begins here lacks its closing }."));
        /* libconfig's time grows with the square of this. */
        if (config_setting_length(group) == MOST_SETTINGS_IN_GROUP)
            return refuse_at(pass, pass->line, _("This group has more settings than ctsync knows."));
        if (!pass_setting(pass, group, depth))
            return false;
    }
    place_comments(pass, group, true);
    take(pass);
    return true;
}

static void comment_clear(void *comment)
{
    g_free(((Comment *)comment)->text);
}

Document *document_parse(const char *text, const char *path, GError **error)
{
    g_autoptr(Document) document = g_new0(Document, 1);
    config_init(&document->tree);
    document->comments = g_array_new(FALSE, FALSE, sizeof(Comment));
    g_array_set_clear_func(document->comments, comment_clear);

    Pass pass = { .at = text, .path = path, .line = 1, .comments = document->comments, .error = error };
    return pass_group(&pass, config_root_setting(&document->tree), 0, '\0') ? g_steal_pointer(&document)
                                                                            : NULL;
}

void document_free(Document *document)
{
    config_destroy(&document->tree);
    g_array_unref(document->comments);
    g_free(document);
}
