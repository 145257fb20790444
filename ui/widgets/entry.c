#include "ui/widgets/entry.h"

#include "common/text.h"
#include "ui/widgets/keys.h"
#include "ui/widgets/terminal.h"

#include <string.h>

void entry_set(Entry *entry, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    entry->text = entry->text ? g_string_assign(entry->text, valid) : g_string_new(valid);
    entry->caret = entry->text->len;
}

void entry_clear(Entry *entry)
{
    if (!entry->text)
        return;
    explicit_bzero(entry->text->str, entry->text->allocated_len);
    g_string_free(g_steal_pointer(&entry->text), TRUE);
}

static void erase_between(Entry *entry, size_t from, size_t to)
{
    g_string_erase(entry->text, (gssize)from, (gssize)(to - from));
    entry->caret = from;
}

static size_t word_start(const char *text, size_t at)
{
    while (at > 0 && text[at - 1] == ' ')
        at--;
    while (at > 0 && text[at - 1] != ' ')
        at--;
    return at;
}

bool entry_key(Entry *entry, int key)
{
    const char *text = entry->text->str, *at = text + entry->caret;
    size_t before = entry->caret > 0 ? (size_t)(g_utf8_prev_char(at) - text) : 0;
    size_t after = *at ? (size_t)(g_utf8_next_char(at) - text) : entry->caret;
    if (key_is_text(key)) {
        g_string_insert_unichar(entry->text, (gssize)entry->caret, key);
        entry->caret += g_unichar_to_utf8(key, NULL);
    } else if (key == K_LEFT || key == K_RIGHT) {
        entry->caret = key == K_LEFT ? before : after;
    } else if (key == K_HOME || key == K_CONTROL('A')) {
        entry->caret = 0;
    } else if (key == K_END || key == K_CONTROL('E')) {
        entry->caret = entry->text->len;
    } else if (key == K_BACKSPACE) {
        erase_between(entry, before, entry->caret);
    } else if (key == K_DELETE || key == K_CONTROL('D')) {
        erase_between(entry, entry->caret, after);
    } else if (key == K_CONTROL('U')) {
        erase_between(entry, 0, entry->text->len);
    } else if (key == K_CONTROL('K')) {
        erase_between(entry, entry->caret, entry->text->len);
    } else if (key == K_CONTROL('W')) {
        erase_between(entry, word_start(text, entry->caret), entry->caret);
    } else {
        return false;
    }
    return true;
}

void draw_with_caret(Rect line, Role role, const char *text, size_t caret)
{
    g_autofree char *head = g_strndup(text, caret);
    g_autofree char *printable = text_printable(head, false);
    int excess = cells_of(printable) - (line.width - 1);
    /* One cell more, in case a wide character straddles the edge. */
    draw_next(&line, role, printable + (excess > 0 ? cells_prefix(printable, excess + 1) : 0));
    if (line.height > 0)
        terminal_caret(line.x, line.y);
    draw_text(line, role, text + caret);
}

void entry_draw(const Entry *entry, Rect line, Role role, bool focused)
{
    const char *text = entry->text->str;
    size_t caret = entry->caret;
    g_autofree char *stars = NULL;
    if (entry->secret) {
        caret = g_utf8_strlen(text, (gssize)caret);
        text = stars = g_strnfill(g_utf8_strlen(text, -1), '*');
    }
    draw_fill(line, role);
    if (focused)
        draw_with_caret(line, role, text, caret);
    else
        draw_text(line, role, text);
}
