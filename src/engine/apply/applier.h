/* The target's half of a round: writes the changes while the harvest is still reading them. */
#ifndef CTSYNC_ENGINE_APPLY_APPLIER_H
#define CTSYNC_ENGINE_APPLY_APPLIER_H
#include "engine/apply/reader.h"

/* Leaves the transaction open if it `wrote`. On failure, *culprit is the share to blame, or NULL. */
bool apply_changes(Pipeline *engine, Share *shares, size_t count, bool *wrote, Share **culprit,
                   Finding **why);
#endif
