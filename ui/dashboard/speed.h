/* The choice of speed, in the start dialog and on its own for entities that run. */
#ifndef CTSYNC_UI_DASHBOARD_SPEED_H
#define CTSYNC_UI_DASHBOARD_SPEED_H
#include "config/config.h"
#include "ui/widgets/form.h"

typedef struct {
    FormField *preset, *summary;
    FormField *readers, *writers, *batch_rows, *copy_method, *live_method, *drain_first;
} SpeedFields;

const char *speed_title(const Speed *speed);

void speed_fields_add(SpeedFields *fields, Form *form, const Speed *speed);
void speed_fields_update(SpeedFields *fields);                         /* after any change */
bool speed_fields_read(SpeedFields *fields, Form *form, Speed *speed); /* or says what is wrong */

void speed_dialog_open(void *owner, const GPtrArray *entities); /* of EntityStatus */
#endif
