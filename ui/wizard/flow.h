/* The way through the wizard. The Wizard is a screen that is never seen: one page at a time lies on top of
 * it, and each page looks at the servers afresh when it opens. */
#ifndef CTSYNC_UI_WIZARD_FLOW_H
#define CTSYNC_UI_WIZARD_FLOW_H
#include "ui/widgets/app.h"
#include "ui/widgets/job.h"
#include "ui/wizard/draft.h"
#include "ui/wizard/wizard.h"

typedef enum {
    STEP_CONNECT,
    STEP_DATABASE,
    STEP_TABLES,
    STEP_LOGIN,
    STEP_TARGET,
    STEP_FIELDS,
    STEP_START,
    STEP_COUNT
} Step;

typedef enum {
    PAGE_CONNECT,
    PAGE_DATABASE,
    PAGE_BROWSER,
    PAGE_TRACKING,
    PAGE_LOGIN,
    PAGE_GRANTS,
    PAGE_TARGET,
    PAGE_ACCOUNT,
    PAGE_FIELDS,
    PAGE_START,
    PAGE_COUNT
} Page;

typedef enum { OUTCOME_NONE, OUTCOME_DONE, OUTCOME_SKIPPED } Outcome;

typedef struct {
    Draft draft;
    Config *original;
    WizardPart part;
    bool fresh;   /* it sets up a pipeline that never ran */
    char *entity; /* whose fields to open first, or NULL */
    Page page;
    Outcome outcomes[STEP_COUNT];
    bool by_scripts; /* the operator chose to do without an administrator on the source */
    bool finished;
    GPtrArray *typed_files; /* the password files that it wrote for typed passwords */
    WizardSaved saved;
    void *data;
} Wizard;

bool wizard_has_page(const Wizard *wizard, Page page);

/* These close the present page. */
void wizard_next(Wizard *wizard, Outcome outcome);
void wizard_back(Wizard *wizard);
void wizard_step(void *self, char **words); /* to the step of that number */
void wizard_quit(void *self);               /* asks first */

void wizard_remember(const Wizard *wizard); /* saves the choices of a fresh setup */
void wizard_finish(Wizard *wizard);         /* saves the pipeline's file and closes, or says why not */

/* Each cuts what it draws off the area. */
void wizard_draw_header(const Wizard *wizard, Rect *area);
void wizard_draw_title(const Wizard *wizard, Rect *area, const char *subject, const char *right);
void wizard_draw_steps(const Wizard *wizard, Rect *area);

/* Work on the servers for a page. */
typedef struct StepTask StepTask;
struct StepTask {
    Draft draft;
    void (*work)(StepTask *task, Job *job);
    void (*done)(void *page, StepTask *task);
    GPtrArray *input; /* optional */
    GPtrArray *result, *findings;
    Finding *failure;
};

/* Cancels the page's other work. Takes model.input. */
void step_task_start(const Wizard *wizard, void *page, const char *label, StepTask model);

/* The pages. */
void connect_open(Wizard *wizard);
void database_open(Wizard *wizard);
void browser_open(Wizard *wizard);
void tracking_open(Wizard *wizard);
void login_open(Wizard *wizard);
void grants_open(Wizard *wizard);
void target_open(Wizard *wizard);
void account_open(Wizard *wizard);
void fields_open(Wizard *wizard);
void start_open(Wizard *wizard);
#endif
