/* Findings grouped by cause: one that stops 300 entities is one problem with one fix. */
#ifndef CTSYNC_UI_VIEWS_PROBLEMS_H
#define CTSYNC_UI_VIEWS_PROBLEMS_H
#include "common/finding.h"

typedef GPtrArray Problem; /* of findings that have the same key; never empty */

guint problem_key(const Finding *finding); /* the same in another status */

/* Returns Problem, the gravest first, and leaves out what is fine. */
GPtrArray *problems_of_findings(const GPtrArray *findings);

static inline const Finding *problem_first(const Problem *problem)
{
    return problem->pdata[0];
}

const Finding *problem_for(const Problem *problem, const char *entity); /* that entity's, or NULL */

/* Every distinct fix, one after another; NULL when there is none. Commands that differ only in their entity
 * become one. The short form leaves out the guards around a statement. */
char *problem_fix(const Problem *problem, bool short_form);
#endif
