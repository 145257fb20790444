/* A screen that sends a command and shows its answer as text. */
#ifndef CTSYNC_UI_VIEWS_REPORT_H
#define CTSYNC_UI_VIEWS_REPORT_H
#include "common/text.h"
#include "protocol/command.h"
#include "protocol/report.h"
#include "ui/widgets/app.h"
#include "ui/widgets/doc.h"

typedef struct Report Report;

struct Report {
    void (*fill)(const Report *report); /* writes the doc, once there is a result */
    ScreenClass class;
    char *title;
    const char *label; /* while it waits */
    Command *command;  /* NULL for one that only follows the activity */
    json_t *result, *activity;
    GPtrArray *comparisons; /* ComparisonReport, of a result that has any */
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

/* The bindings' `self` is the Report. The label must outlive it. */
Report *report_open(void (*fill)(const Report *), const Binding *bindings, const char *title,
                    const char *label, const Command *command);
void report_follow_activity(Report *report);
void report_ask(Report *report, const char *label, const Command *command);
void report_ask_again(void *report);

/* Adds a row with one text for each width. The widths end in 0 for "the rest"; a negative one aligns right.
 */
void report_row(const Report *report, Role role, const int *widths, ...);

/* Members of an answer. The texts are scratch text, and "-" for a number that is unknown. */
const char *member_number(const json_t *object, const char *key, char *(*format)(int64_t));
const char *member_count(const json_t *object, const char *key);
const char *member_list(const json_t *object, const char *key); /* an array of strings, with commas */
GPtrArray *member_items(const json_t *object, const char *key); /* an array's elements, borrowed */
#endif
