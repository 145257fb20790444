/* Compares both sides, shows the differences, and repairs them once the operator has seen what goes. */
#ifndef CTSYNC_UI_VIEWS_VERIFY_H
#define CTSYNC_UI_VIEWS_VERIFY_H
#include "protocol/command.h"

void verify_view_open(const Command *command); /* a verify or a repair that names its entities */
#endif
