/* Fixes on their way to people and to other programs. checks/fixes.h has the whole scripts. */
#ifndef CTSYNC_CHECKS_SCRIPT_H
#define CTSYNC_CHECKS_SCRIPT_H
#include "common/finding.h"

/* A fix or its undo in a form that does the same and holds no control character, apart from the line breaks
 * of its own layout. It is unchanged unless one of its names needs that. */
char *fix_printable(FixKind kind, const char *fix);

/* That form as SQL comment lines, for someone to weigh and then run. */
void script_append_proposal(GString *script, const Finding *finding);
#endif
