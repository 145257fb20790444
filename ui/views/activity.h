/* The SQL that the pipeline sends, and where its time goes. */
#ifndef CTSYNC_UI_VIEWS_ACTIVITY_H
#define CTSYNC_UI_VIEWS_ACTIVITY_H
#include "ui/widgets/doc.h"

void activity_view_open(void);

/* A table of the connections in an activity report: of one side, or with NULL of both. */
void activity_add_connections(Doc *doc, const json_t *activity, const char *side, int width);
#endif
