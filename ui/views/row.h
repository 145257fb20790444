/* Looks into one entity: a row on both sides, and what is pending. */
#ifndef CTSYNC_UI_VIEWS_ROW_H
#define CTSYNC_UI_VIEWS_ROW_H
#include "common/finding.h"

/* Each takes its command. */
void row_view_open(json_t *command);
void changes_view_open(json_t *command);
#endif
