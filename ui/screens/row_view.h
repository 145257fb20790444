/* Looks into one entity: a row on both sides, and what is pending. */
#ifndef CTSYNC_UI_SCREENS_ROW_VIEW_H
#define CTSYNC_UI_SCREENS_ROW_VIEW_H
#include "model/finding.h"

/* Each takes its command. */
void row_view_open(json_t *command);
void changes_view_open(json_t *command);
#endif
