/* A screen that sends a command and shows its answer as text. */
#ifndef CTSYNC_UI_VIEWS_REPORT_H
#define CTSYNC_UI_VIEWS_REPORT_H
#include "protocol/command.h"
#include "ui/widgets/app.h"
#include "ui/widgets/doc.h"

typedef struct Report Report;

typedef struct {
    void (*fill)(const Report *report, Doc *doc, int width); /* once there is a result */
    const Binding *bindings;                                 /* their `self` is the Report */
    bool follows_activity;
} ReportKind;

struct Report {
    const ReportKind *kind;
    ScreenClass class;
    char *title;
    const char *label; /* while it waits */
    Command *command;  /* NULL for one that only follows the activity */
    json_t *result, *activity;
    Finding *failure;
    Doc *doc;
    int width; /* that the doc was filled for; 0 when it is stale */
    guint timer;
    bool polling;
};

#define REPORT_BINDINGS_END                                            \
    { K_ESCAPE, "back", N_("Back"), N_("Go back"), .run = app_close }, \
        { 'q', NULL, NULL, N_("Go back"), .run = app_close },          \
    {                                                                  \
        0                                                              \
    }

/* The label must outlive the report. */
void report_open(const ReportKind *kind, const char *title, const char *label, const Command *command);
void report_ask(Report *report, const char *label, const Command *command);

void report_ask_again(void *report);

/* One row of cells with these widths, which end in 0 for "the rest"; a negative one aligns to the right. */
void doc_columns(Doc *doc, Role role, const int *widths, int width, const char *const *cells);
#endif
