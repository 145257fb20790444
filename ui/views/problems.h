/* Findings grouped by cause: one that stops 300 entities is one problem with one fix. */
#ifndef CTSYNC_UI_VIEWS_PROBLEMS_H
#define CTSYNC_UI_VIEWS_PROBLEMS_H
#include "common/finding.h"

typedef struct {
    guint key;           /* the same for the same problem in another status */
    GPtrArray *findings; /* of one kind, severity and kind of fix; never empty */
} Problem;

/* Returns Problem, the gravest first, and leaves out what is fine. */
GPtrArray *problems_of_findings(const GPtrArray *findings);

static inline const Finding *problem_first(const Problem *problem)
{
    return problem->findings->pdata[0];
}

const Finding *problem_for(const Problem *problem,
                           const char *entity); /* NULL unless it has one of that entity */

/* Every distinct fix, one after another; NULL when there is none. Commands that differ only in their entity
 * become one. The short form leaves out the guards around a statement. */
char *problem_fix(const Problem *problem, bool short_form);
#endif
