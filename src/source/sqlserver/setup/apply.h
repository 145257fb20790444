/* Runs one step of a setup, and explains why a step failed on either server. */
#ifndef CTSYNC_SOURCE_SQLSERVER_SETUP_APPLY_H
#define CTSYNC_SOURCE_SQLSERVER_SETUP_APPLY_H
#include "source/sqlserver/server.h"

/* Runs the statement under the short lock timeout of a setup, however long it is silent. */
bool source_run_change(Source *source, const Statement *statement, Finding **why);

/* Runs a step once. A blocked one fails with REMEDY_RETRY. */
bool apply_step(Source *source, const Finding *step, const char *password, Finding **why);
bool step_needs_password(const Finding *step);

/* Takes the failure. `source` is NULL for a step on the target. */
Finding *explain_step(Source *source, const Finding *step, Finding *failure);
bool is_refusal(FixKind kind, const Finding *failure); /* for want of a right */
Finding *finding_admin_needed(void);
Finding *finding_no_password(void);
#endif
