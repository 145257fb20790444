/* Screens that only show text. */
#ifndef CTSYNC_UI_WIDGETS_PAGER_H
#define CTSYNC_UI_WIDGETS_PAGER_H
#include "ui/widgets/doc.h"

void pager_open(const char *title, Doc *doc); /* takes doc */

/* Full screen with no borders, so that it can be selected with the mouse over SSH. */
void sql_view_open(const char *sql);
#endif
