/* What a screen is: a constant class, and a struct of its own that every callback gets as `self`. */
#ifndef CTSYNC_UI_WIDGETS_SCREEN_H
#define CTSYNC_UI_WIDGETS_SCREEN_H
#include "ui/widgets/draw.h"
#include "ui/widgets/keys.h"

typedef void (*Action)(void *self);

/* One row feeds the key, the key bar, the help and the `:` command. For example:
 *   { 'a', "apply", N_("Apply"), N_("Run the statements"), .run = on_apply, .acts = true }
 * The key bar drops labels from the end of the table when they do not fit, Esc last. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): rows are written in this order */
    int key;     /* K_NONE for a command without a key */
    const char *command; /* NULL for a key without a command */
    const char *label;   /* NULL keeps it off the key bar */
    const char *help;
    Action run; /* without any handler, the row only describes a key that a widget handles */
    void (*run_with)(void *self, char **words);          /* for a command with arguments; a key gives none */
    const char *usage;                                   /* the arguments, such as "ENTITY KEY" */
    bool (*offered)(void *self);                         /* NULL is always */
    bool acts;                                           /* refused in read-only mode */
    void (*run_on)(void *self, int value, char **words); /* takes arguments only if there is a usage */
    int value;                                           /* tells run_on which row it is */
} Binding;

/* A word that could be typed next on the command line. */
typedef struct {
    char *word;
    const char *note; /* static, or NULL */
} Completion;

typedef struct {
    /* The area leaves out the message line and the key bar. A frame follows every key and every event. */
    void (*draw)(void *self, Rect area);

    /* The rest is optional. */
    const Binding *bindings;          /* ends with { 0 } */
    bool (*key)(void *self, int key); /* sees a key before the bindings; true when it used it */
    bool (*typing)(void *self);       /* text has the focus: pastes arrive, letter keys are hidden */
    void (*draw_status)(void *self, Rect line); /* the message line, while it has no message and no job */
    /* Adds, with completion_add, what may follow these words; the command line filters them. */
    void (*complete)(void *self, char **words, GPtrArray *completions);
    GDestroyNotify free;
    bool overlay;           /* a dialog: the screen beneath is drawn first */
    bool bare;              /* gets the whole terminal, with no message line and no key bar */
    bool inherits_commands; /* the commands of the screen beneath work here too */
} ScreenClass;

typedef struct {
    const ScreenClass *class;
    void *self;
} Screen;
#endif
