/* Small screens on top of another. Each closes before it calls back. */
#ifndef CTSYNC_UI_WIDGETS_DIALOG_H
#define CTSYNC_UI_WIDGETS_DIALOG_H
#include "ui/widgets/doc.h"
#include "ui/widgets/form.h"

/* A box with text above a form. Esc closes it. Fill in `doc` and `form`, whose Actions get the Dialog. */
typedef struct {
    char *title;
    Doc *doc;
    Form *form;
    void *data;
    GDestroyNotify free_data;
    Action on_cancel;  /* optional; gets `data` after Esc or dialog_cancel */
    Action on_confirm; /* only for confirm_open */
} Dialog;

Dialog *dialog_open(const char *title, void *data, GDestroyNotify free_data); /* app_close closes it */
void dialog_cancel(void *dialog);                                             /* fits a button */

/* Adds a button that Enter presses from any field, and then Cancel, which it returns. */
FormField *dialog_buttons(Dialog *dialog, const char *verb, Action accept);

Doc *notice_open(const char *title); /* a dialog that can only be closed; returns its text, to fill in */
void message_open(const char *title, const char *text);
void finding_open(const char *title, const Finding *finding);

/* Focus starts on Cancel. `sql` is shown below the text, and may be NULL. */
void confirm_open(const char *title, const char *text, const char *sql, const char *verb, Action confirmed,
                  void *self);

/* Asks for a file name and writes the script, readable by its owner alone. It asks before it overwrites. */
void save_script_open(const char *proposed_name, const char *script);
#endif
