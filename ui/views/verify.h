/* Compares both sides, shows the differences, and repairs them once the operator has seen what goes. */
#ifndef CTSYNC_UI_VIEWS_VERIFY_H
#define CTSYNC_UI_VIEWS_VERIFY_H
#include "common/finding.h"

typedef enum { COMPARE_VERIFY, COMPARE_PREVIEW_REPAIR, COMPARE_REPAIR } Comparison;

void verify_view_open(const json_t *entities, Comparison comparison); /* entities of a status */
#endif
