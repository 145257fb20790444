/* Commands that change what the pipeline does. Each says how it went: on the message line, or in a dialog.
 * The owner is a screen, and `entities` are entities of a status. */
#ifndef CTSYNC_UI_DASHBOARD_ACTIONS_H
#define CTSYNC_UI_DASHBOARD_ACTIONS_H
#include "common/finding.h"

json_t *command_for(const char *name, const json_t *entities);

void order_start(void *owner, const json_t *entities, const char *from, const char *existing,
                 json_t *speed); /* takes speed; NULL leaves any of the three to the pipeline */
void order_pause(void *owner, const json_t *entities);
void order_speed(void *owner, const json_t *entities, json_t *speed); /* takes speed */
void order_recheck(void *owner, const json_t *entities);              /* NULL is all */
void order_resync(void *owner, json_t *command);                      /* takes command */

/* These fit Binding.run and Binding.offered. */
void order_suspend(void *owner);
void order_resume(void *owner);
void order_reload(void *owner);
void order_wait(void *owner);
bool can_suspend(void *owner);
bool can_resume(void *owner);
#endif
