/* A writer that no socket leads to, on another host or of another user. Its settings cannot be asked for, but
 * the saved state shows which tables it replicates. These calls wait on the target. */
#ifndef CTSYNC_CONTROL_WRITER_H
#define CTSYNC_CONTROL_WRITER_H
#include "config/config.h"
#include "model/finding.h"
#include "model/stop.h"

/* Sets *difference unless the writer has the file's tables, or there is no writer: to the error
 * "other-writer" when it has only others, and otherwise to the warning "writer-differs". */
bool writer_compare(const Config *config, Stop *stop, Finding **difference, Finding **why);

/* engine_saved_status, with that finding first. */
json_t *writer_status(const Config *config, Stop *stop, Finding **why);
#endif
