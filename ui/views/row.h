/* Shows more of one entity: a row on both sides, and what is pending. */
#ifndef CTSYNC_UI_VIEWS_ROW_H
#define CTSYNC_UI_VIEWS_ROW_H
#include "protocol/command.h"

void row_view_open(const Command *command);
void changes_view_open(const Command *command);
#endif
