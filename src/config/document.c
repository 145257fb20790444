/* libconfig 1.5 drops comments, wraps large integers, turns HOST\new into two lines, follows @include, and
 * calls every mistake a "syntax error". So the text is gone through first, and handed over in a safe
 * spelling. */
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
    GString *safe; /* has the same lines as the text */
    GArray *comments;
    int values;
    int settings;       /* begun so far */
    int first_on_line;  /* the setting that a comment at the end of this line is about; 0 on a blank line */
    guint unplaced;     /* the first comment that waits for a setting to follow */
    int long_text_line; /* where the last text began, if it spans lines */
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
        g_string_append_c(pass->safe, '\n');
        pass->line++;
        pass->first_on_line = 0;
    }
}

static void keep(Pass *pass, char spelling)
{
    g_string_append_c(pass->safe, spelling);
    pass->at++;
    if (!pass->first_on_line)
        pass->first_on_line = pass->settings;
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
        Comment comment = { g_strndup(pass->at, length), pass->first_on_line ? pass->first_on_line : -1,
                            false };
        g_array_append_val(pass->comments, comment);
        skip(pass, length);
    }
}

static void place_comments(Pass *pass, int setting, bool closing)
{
    for (; pass->unplaced < pass->comments->len; pass->unplaced++) {
        Comment *comment = &g_array_index(pass->comments, Comment, pass->unplaced);
        if (comment->setting < 0)
            *comment = (Comment){ comment->text, setting, closing };
    }
}

static void begin_setting(Pass *pass)
{
    place_comments(pass, ++pass->settings, false);
    if (!pass->first_on_line)
        pass->first_on_line = pass->settings;
}

static bool pass_text(Pass *pass)
{
    int line = pass->line;
    for (keep(pass, '"'); *pass->at != '"';) {
        const char *at = pass->at;
        if (!*at) {
            pass->long_text_line = pass->long_text_line ? pass->long_text_line : line;
            return expected(pass, NULL);
        }
        if (*at == '\\' && (at[1] == '\\' || at[1] == '"'))
            keep(pass, '\\');
        else if (*at == '\\' && pass->backslash_is_plain)
            g_string_append_c(pass->safe, '\\');
        else if (*at == '\\' && g_ascii_strncasecmp(at, "\\x00", 4) == 0)
            return refuse_at(pass, pass->line, _("A text cannot hold the character \\x00."));
        pass->line += *pass->at == '\n';
        keep(pass, *pass->at);
    }
    keep(pass, '"');
    if (pass->line > line && !pass->long_text_line)
        pass->long_text_line = line;
    return true;
}

/* libconfig joins texts that follow each other, which in a list of names hides a forgotten comma. */
static bool pass_texts(Pass *pass)
{
    do {
        const char *text = pass->at;
        int line = pass->line;
        if (!pass_text(pass))
            return false;
        int length = (int)(pass->at - text);
        if (peek(pass) == '"' && pass->lists_names && !pass->long_text_line)
            return config_refuse(
                pass->error, _("%s:%d: A comma is missing after %.*s. Write the list as [ \"a\", \"b\" ]."),
                pass->path, line, length, text);
    } while (*pass->at == '"');
    return true;
}

/* libconfig gives a list's entry the line of the mark that follows it, so that mark goes on the entry's line.
 */
static void end_entry(Pass *pass, char mark)
{
    size_t end = pass->safe->len;
    while (pass->safe->str[end - 1] == '\n')
        end--;
    g_string_insert_c(pass->safe, (gssize)end, mark);
}

static bool pass_word(Pass *pass)
{
    size_t length = strspn(pass->at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._");
    g_autofree char *word = g_ascii_strdown(pass->at, (gssize)length);
    size_t sign = *word == '-' || *word == '+', digits = strspn(word + sign, G_CSET_DIGITS);
    if (digits && !word[sign + digits + strspn(word + sign + digits, "l")]) {
        word[sign + digits] = '\0';
        g_string_append_printf(pass->safe, digits > MOST_DIGITS ? "\"%s\"" : "%sL", word);
    } else if (g_str_equal(word, "true") || g_str_equal(word, "false")) {
        g_string_append(pass->safe, word);
    } else {
        return expected(pass,
                        _("Expected a value: a whole number, true, false, or a text in double quotes."));
    }
    pass->at += length;
    return true;
}

static bool pass_group(Pass *pass, int depth, char closer);
static bool pass_list(Pass *pass, int depth, char closer);

static bool pass_value(Pass *pass, int depth)
{
    char first = peek(pass);
    if (depth > DEEPEST)
        return refuse_at(pass, pass->line, _("The brackets are nested too deeply."));
    if (++pass->values > MOST_VALUES)
        return refuse_at(pass, pass->line, _("A pipeline file has at most 1,000,000 values."));
    if (first == '{' || first == '(' || first == '[') {
        keep(pass, first == '{' ? '{' : '(');
        if (!(first == '{' ? pass_group(pass, depth + 1, '}')
                           : pass_list(pass, depth + 1, first == '(' ? ')' : ']')))
            return false;
        end_entry(pass, first == '{' ? '}' : ')');
        keep(pass, ' ');
        return true;
    }
    return first == '"' ? pass_texts(pass) : pass_word(pass);
}

static bool pass_list(Pass *pass, int depth, char closer)
{
    int list = pass->settings, line = pass->line;
    for (int count = 0; peek(pass) != closer; count++) {
        if (!*pass->at)
            return refuse_at(pass, line, _("The list that begins here lacks its closing bracket."));
        if (count == MOST_ENTITIES)
            return refuse_at(
                pass, line, _("A list has at most 10,000 entries. Split the tables over several pipelines."));
        if (count)
            end_entry(pass, ',');
        if (*pass->at == '{')
            begin_setting(pass);
        else
            place_comments(pass, list, false);
        if (!pass_value(pass, depth))
            return false;
        if (peek(pass) == ',')
            pass->at++;
        else if (*pass->at && *pass->at != closer)
            return expected(pass, _("Expected a comma, or the bracket that closes the list."));
    }
    place_comments(pass, list, true);
    return true;
}

static bool pass_setting(Pass *pass, int depth)
{
    static const char *const windows_names[] = { "host", "instance", "user", NULL };
    if (!g_ascii_isalpha(*pass->at))
        return expected(pass, depth ? _("Expected the name of a setting, or the } that closes the group.")
                                    : _("Expected the name of a setting."));
    size_t length = strspn(pass->at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
    g_autofree char *name = g_ascii_strdown(pass->at, (gssize)length);
    if (g_str_equal(name, "true") || g_str_equal(name, "false"))
        return expected(pass, _("Expected the name of a setting."));
    begin_setting(pass);
    g_string_append_printf(pass->safe, " %s", name);
    pass->at += length;
    int line = pass->line;
    if (peek(pass) != '=' && *pass->at != ':') {
        pass->line = line;
        return expected(pass, _("Expected = after the name of a setting."));
    }
    keep(pass, '=');
    pass->backslash_is_plain = g_strv_contains(windows_names, name);
    pass->lists_names = key_lists_names(name);
    if (!pass_value(pass, depth))
        return false;
    g_string_append_c(pass->safe, ';');
    if (peek(pass) == ';' || *pass->at == ',') {
        keep(pass, ' ');
        pass->long_text_line = 0;
    }
    return true;
}

static bool pass_group(Pass *pass, int depth, char closer)
{
    int group = pass->settings, line = pass->line;
    for (int count = 0; peek(pass) != closer; count++) {
        if (!*pass->at)
            return refuse_at(pass, line, _("The group that begins here lacks its closing }."));
        /* libconfig's time grows with the square of this. */
        if (count == MOST_SETTINGS_IN_GROUP)
            return refuse_at(pass, pass->line, _("This group has more settings than ctsync knows."));
        if (!pass_setting(pass, depth))
            return false;
    }
    place_comments(pass, group, true);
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

    g_autoptr(GString) safe = g_string_new(NULL);
    Pass pass = {
        .at = text, .path = path, .line = 1, .safe = safe, .comments = document->comments, .error = error
    };
    if (!pass_group(&pass, 0, '\0'))
        return NULL;
    if (config_read_string(&document->tree, safe->str))
        return g_steal_pointer(&document);
    const char *said = config_error_text(&document->tree);
    refuse_at(&pass, config_error_line(&document->tree),
              strstr(said, "duplicate") ? _("This setting appears twice in its group.") : said);
    return NULL;
}

void document_free(Document *document)
{
    config_destroy(&document->tree);
    g_array_unref(document->comments);
    g_free(document);
}
