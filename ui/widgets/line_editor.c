#include "ui/widgets/line_editor.h"

#include "ui/widgets/keys.h"

#include <fcntl.h>
#include <glib.h>
#include <histedit.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HISTORY_LINES = 500 };

struct LineEditor {
    EditLine *edit;
    History *history;
    char *history_path;
    FILE *nowhere;
    int master, slave; /* libedit edits only on a terminal, so it gets one of its own */
    wchar_t key;
};

static int read_key(EditLine *edit, wchar_t *key)
{
    LineEditor *editor = NULL;
    el_get(edit, EL_CLIENTDATA, &editor);
    *key = editor->key;
    editor->key = 0;
    return *key != 0;
}

LineEditor *line_editor_new(void)
{
    LineEditor *editor = g_new0(LineEditor, 1);
    char name[64];
    editor->nowhere = fopen("/dev/null", "r+e");
    editor->master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    bool ready = editor->master >= 0 && grantpt(editor->master) == 0 && unlockpt(editor->master) == 0 &&
                 ptsname_r(editor->master, name, sizeof name) == 0;
    editor->slave = ready ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (!editor->nowhere || editor->slave < 0) {
        line_editor_free(editor);
        return NULL;
    }
    HistEvent event;
    editor->history_path = g_build_filename(g_get_user_state_dir(), "ctsync", "history", NULL);
    editor->history = history_init();
    history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    history(editor->history, &event, H_LOAD, editor->history_path);

    EditLine *edit = editor->edit = el_init_fd("ctsync", editor->nowhere, editor->nowhere, editor->nowhere,
                                               editor->slave, editor->slave, editor->slave);
    el_set(edit, EL_EDITOR, "emacs");
    el_set(edit, EL_SIGNAL, 0);
    el_set(edit, EL_CLIENTDATA, editor);
    el_set(edit, EL_HIST, history, editor->history);
    el_set(edit, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(edit, EL_BIND, "^R", "ed-search-prev-history", NULL);
    el_set(edit, EL_BIND, "^D", "ed-delete-next-char", NULL);
    el_wset(edit, EL_GETCFN, read_key);
    el_set(edit, EL_UNBUFFERED, 1);
    return editor;
}

void line_editor_free(LineEditor *editor)
{
    if (editor->edit) {
        el_end(editor->edit);
        history_end(editor->history);
    }
    if (editor->nowhere)
        (void)fclose(editor->nowhere);
    if (editor->slave >= 0)
        close(editor->slave);
    if (editor->master >= 0)
        close(editor->master);
    g_free(editor->history_path);
    g_free(editor);
}

/* The Emacs key for it, or K_NONE for one that would make libedit wait for a second key. */
static int emacs_key(int key)
{
    static const int keys[][2] = {
        { K_UP, 'P' },   { K_DOWN, 'N' }, { K_LEFT, 'B' },   { K_RIGHT, 'F' },
        { K_HOME, 'A' }, { K_END, 'E' },  { K_DELETE, 'D' }, { K_BACKSPACE, 'H' },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] == key)
            return K_CONTROL(keys[i][1]);
    return key < ' ' && strchr("ABDEFKNPRTUWY", key + '@') ? key : K_NONE;
}

void line_editor_key(LineEditor *editor, int key)
{
    if (key_is_text(key)) {
        /* Not through the key map, which takes some non-ASCII characters for Meta keys. */
        el_winsertstr(editor->edit, (wchar_t[]){ key, 0 });
        return;
    }
    int count = 0;
    editor->key = emacs_key(key);
    if (editor->key)
        el_wgets(editor->edit, &count);
}

char *line_editor_text(LineEditor *editor, size_t *caret)
{
    const LineInfoW *line = el_wline(editor->edit);
    GString *text = g_string_new(NULL);
    for (const wchar_t *at = line->buffer; at < line->lastchar; at++)
        g_string_append_unichar(text, *at);
    if (caret)
        *caret = g_utf8_offset_to_pointer(text->str, line->cursor - line->buffer) - text->str;
    return g_string_free(text, FALSE);
}

void line_editor_replace(LineEditor *editor, const char *before_caret, const char *text)
{
    el_deletestr(editor->edit, (int)g_utf8_strlen(before_caret, -1));
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        el_winsertstr(editor->edit, (wchar_t[]){ (wchar_t)g_utf8_get_char(at), 0 });
}

void line_editor_remember(LineEditor *editor, const char *line)
{
    if (!*line)
        return;
    HistEvent event;
    g_autofree char *folder = g_path_get_dirname(editor->history_path);
    history(editor->history, &event, H_ENTER, line);
    if (g_mkdir_with_parents(folder, 0700) == 0)
        history(editor->history, &event, H_SAVE, editor->history_path);
}
