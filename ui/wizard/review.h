/* A page that shows what a look at the servers found and the SQL that follows from it, and offers Apply, Save
 * script and Skip. After Apply it looks again. */
#ifndef CTSYNC_UI_WIZARD_REVIEW_H
#define CTSYNC_UI_WIZARD_REVIEW_H
#include "ui/widgets/doc.h"
#include "ui/widgets/form.h"
#include "ui/wizard/flow.h"

enum { REVIEW_OPTIONS = 3 };

typedef struct Review Review;

typedef struct {
    const char *subject, *intro; /* N_() */
    const char *script_name;
    FixKind fix_kind;
    void (*look)(StepTask *task, Job *job); /* sets the task's findings, or its failure */

    /* The rest is optional. */
    GPtrArray *(*input)(const Wizard *wizard); /* for the look */
    void (*add_options)(Review *review);
    char *(*read_options)(Review *review); /* into the draft; returns what is wrong with them, or NULL */
    void (*proceed)(Review *review);       /* on the last page, in place of turning it */
} ReviewKind;

struct Review {
    const ReviewKind *kind;
    Wizard *wizard;
    Form *form;
    FormField *options[REVIEW_OPTIONS];
    FormField *first; /* an option that has the focus to begin with, or NULL */
    FormField *apply, *save, *skip, *proceed, *recheck;
    GPtrArray *findings; /* NULL while they are not up to date */
    GPtrArray *failures; /* of the last Apply or look */
    char *mistake;       /* in the options */
    Doc *found, *plan;
    bool applying, applied;
    guint pause;
};

void review_open(Wizard *wizard, const ReviewKind *kind);

/* Runs `check` with the draft's source, which may be NULL, and with its entities. */
typedef GPtrArray *(*SourceCheck)(StepTask *task, Source *source, const GPtrArray *entities, Cancel *cancel);
void review_check_source(StepTask *task, Job *job, SourceCheck check);

const Finding *first_error(const GPtrArray *findings); /* NULL without one */

/* Says where a new login's password is, since a script does not hold it. */
void note_password_file(GPtrArray *findings, const Endpoint *endpoint);

/* Shows findings in full, one at a time. A proposal among them can be run or saved, and `changed` then gets
 * the owner. With NULL for that, they are only shown. */
void details_open(Wizard *wizard, const GPtrArray *findings, Action changed, void *owner);
#endif
