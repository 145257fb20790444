/* Compares both sides, shows the differences, and repairs them once the operator has seen what goes. */
#ifndef CTSYNC_UI_SCREENS_VERIFY_VIEW_H
#define CTSYNC_UI_SCREENS_VERIFY_VIEW_H
#include "model/finding.h"

typedef enum { COMPARE_VERIFY, COMPARE_PREVIEW_REPAIR, COMPARE_REPAIR } Comparison;

void verify_view_open(const json_t *entities, Comparison comparison); /* entities of a status */
#endif
