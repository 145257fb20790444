#include "ui/widgets/command_line.h"

#include "common/text.h"
#include "ui/widgets/app.h"
#include "ui/widgets/bindings.h"
#include "ui/widgets/entry.h"
#include "ui/widgets/line_editor.h"

#include <glib/gi18n.h>
#include <string.h>

enum { SHOWN_COMPLETIONS = 6 };

typedef struct {
    LineEditor *editor;
    const Binding *command; /* once its name is typed */
    GPtrArray *matches;     /* the completions of the word before the caret */
    char *word;             /* as it was typed, with its quotes */
    int cycled;             /* the match that Tab put in last, or -1 */
} CommandLine;

static void command_line_free(void *self)
{
    CommandLine *line = self;
    line_editor_free(line->editor);
    g_ptr_array_unref(line->matches);
    g_free(line->word);
    g_free(line);
}

/* Where the last word begins, and the quotation mark that it leaves open. */
static size_t last_word(const char *text, char *open_quote)
{
    size_t start = 0;
    *open_quote = '\0';
    for (size_t i = 0; text[i]; i++) {
        if (text[i] == '\\' && *open_quote != '\'' && text[i + 1])
            i++;
        else if (text[i] == *open_quote)
            *open_quote = '\0';
        else if (!*open_quote && strchr("'\"", text[i]))
            *open_quote = text[i];
        else if (!*open_quote && text[i] == ' ')
            start = i + 1;
    }
    return start;
}

static bool begins_with(const char *word, const char *typed)
{
    g_autofree char *whole = g_utf8_casefold(word, -1);
    g_autofree char *part = g_utf8_casefold(typed, -1);
    const char *dot = strchr(whole, '.'); /* a table is found without its schema too */
    return g_str_has_prefix(whole, part) || (dot && g_str_has_prefix(dot + 1 + (dot[1] == '['), part));
}

static void find_matches(CommandLine *line)
{
    size_t caret = 0;
    g_autofree char *text = line_editor_text(line->editor, &caret);
    text[caret] = '\0';
    char quote[2] = "";
    size_t start = last_word(text, quote);
    text_replace(&line->word, g_strdup(text + start));
    text[start] = '\0';
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(text, NULL, &words, NULL))
        words = g_new0(char *, 1);
    g_autofree char *typed = g_shell_unquote(scratch(g_strconcat(line->word, quote, NULL)), NULL);

    line->command = bindings_find(1, words[0]);
    line->cycled = -1;
    g_clear_pointer(&line->matches, g_ptr_array_unref);
    line->matches = bindings_complete(1, words);
    for (guint i = line->matches->len; i-- > 0;)
        if (!typed || !begins_with(((Completion *)line->matches->pdata[i])->word, typed))
            g_ptr_array_remove_index(line->matches, i);
}

/* One match is completed; Tab goes round several. */
static void complete(CommandLine *line, int step)
{
    int count = (int)line->matches->len;
    if (count == 0)
        return;
    line->cycled = (MAX(line->cycled, step > 0 ? -1 : 0) + count + step) % count;
    char *word = text_shell_word(((Completion *)line->matches->pdata[line->cycled])->word);
    line_editor_replace(line->editor, line->word, word);
    text_replace(&line->word, word);
    if (count == 1) {
        line_editor_replace(line->editor, "", " ");
        find_matches(line);
    }
}

static bool command_line_key(void *self, int key)
{
    CommandLine *line = self;
    g_autofree char *text = line_editor_text(line->editor, NULL);
    if (key == K_ESCAPE || key == K_CONTROL('C') || (key == K_BACKSPACE && !*text)) {
        app_close(self);
    } else if (key == K_ENTER) {
        line_editor_remember(line->editor, g_strstrip(text));
        app_close(self);
        bindings_run(text);
    } else if (key == K_TAB || key == K_BACK_TAB) {
        complete(line, key == K_TAB ? 1 : -1);
    } else {
        line_editor_key(line->editor, key);
        find_matches(line);
    }
    return true;
}

static void draw_matches(const CommandLine *line, Rect area)
{
    int widest = 0, first = MAX(0, line->cycled - area.height + 1);
    for (int i = first; i < first + area.height; i++)
        widest = MAX(widest, cells_of(((Completion *)line->matches->pdata[i])->word));
    for (int i = first; area.height > 0; i++) {
        const Completion *match = line->matches->pdata[i];
        Rect row = inset(cut_top(&area, 1), 1);
        draw_next(&row, ROLE_PLAIN, i == line->cycled ? "> " : "  ");
        draw_text(cut_left(&row, widest + 3), i == line->cycled ? ROLE_FOCUS : ROLE_PLAIN, match->word);
        draw_text(row, ROLE_DIM, match->note);
    }
}

static void command_line_draw(void *self, Rect whole)
{
    const CommandLine *line = self;
    int rows = MIN((int)line->matches->len, SHOWN_COMPLETIONS);
    Rect area = cut_bottom(&whole, rows + 3);
    draw_fill(area, ROLE_PLAIN);
    const Binding *command = line->command;
    g_autofree char *usage =
        command ? g_strjoin(" ", command->command, command->usage ? _(command->usage) : NULL, NULL) : NULL;
    draw_rule(cut_top(&area, 1), usage, NULL);
    draw_matches(line, cut_top(&area, rows));
    draw_rule(cut_top(&area, 1),
              rows < (int)line->matches->len ? scratch_printf(_("%u of %u"), rows, line->matches->len) : NULL,
              _("Tab Complete  Up History  Enter Run  Esc Cancel"));
    size_t caret = 0;
    g_autofree char *text = line_editor_text(line->editor, &caret);
    area = inset(area, 1);
    draw_next(&area, ROLE_ACCENT, ":");
    draw_with_caret(area, ROLE_PLAIN, text, caret);
}

static bool always(void *self G_GNUC_UNUSED)
{
    return true;
}

void command_line_open(const char *typed)
{
    static const ScreenClass class = { .draw = command_line_draw,
                                       .key = command_line_key,
                                       .typing = always,
                                       .free = command_line_free,
                                       .overlay = true,
                                       .bare = true };
    LineEditor *editor = line_editor_new();
    if (!editor) {
        app_say(ROLE_ERROR, _("The command line needs a pseudo-terminal, and none could be opened."));
        return;
    }
    CommandLine *line = g_new0(CommandLine, 1);
    line->editor = editor;
    line_editor_replace(editor, "", typed);
    app_push(&class, line);
    find_matches(line);
}
