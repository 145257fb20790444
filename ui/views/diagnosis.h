/* Shows problems one at a time: cause, evidence, the state of the data, and the fix. */
#ifndef CTSYNC_UI_VIEWS_DIAGNOSIS_H
#define CTSYNC_UI_VIEWS_DIAGNOSIS_H
#include "protocol/command.h"

/* Those of the running pipeline, as they come and go. It begins with that entity's, unless it is NULL. */
void diagnosis_open(const char *entity);

/* The `findings` in the answer to a command such as "check". A known answer saves asking, and may be NULL. */
void diagnosis_open_answer(CommandKind command, json_t *known);
#endif
