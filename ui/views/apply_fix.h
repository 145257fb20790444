/* Runs a problem's fix: shows it, asks, and takes an administrator's login when the pipeline's own may not.
 */
#ifndef CTSYNC_UI_VIEWS_APPLY_FIX_H
#define CTSYNC_UI_VIEWS_APPLY_FIX_H
#include "ui/views/problems.h"
#include "ui/widgets/screen.h"

/* `applied` gets the owner, a screen, once SQL has run. A fix that is a command runs as one. */
void apply_open(void *owner, const Problem *problem, Action applied);
#endif
