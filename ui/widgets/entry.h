/* One line of text being typed, as in a form's field or a filter. */
#ifndef CTSYNC_UI_WIDGETS_ENTRY_H
#define CTSYNC_UI_WIDGETS_ENTRY_H
#include "ui/widgets/draw.h"

typedef struct {
    GString *text;
    size_t caret; /* in bytes */
    bool secret;
} Entry;

void entry_set(Entry *entry, const char *text); /* also readies a zeroed entry; NULL is empty */
void entry_clear(Entry *entry);
bool entry_key(Entry *entry, int key);
void entry_draw(const Entry *entry, Rect line, Role role, bool focused);

/* Draws valid UTF-8 so that the caret, a count of bytes, is in view, and puts the cursor there. */
void draw_with_caret(Rect line, Role role, const char *text, size_t caret);
#endif
