/* The task of a full copy, which resumes where the entity's record says.
 *
 * A copy is one line of chunks in key order. They are read and written in parallel, and the saved progress is
 * the last key up to which all have been committed; a chunk beyond it is merely written again after a crash.
 */
#ifndef CTSYNC_ENGINE_COPY_COPIER_H
#define CTSYNC_ENGINE_COPY_COPIER_H
#include "engine/task/task.h"

TaskSpec copy_task(void);

/* Once it has ended. The number of rows is the task's rows_done. */
char *copy_last_key(const Task *task); /* as in EntityRecord */
int64_t copy_rows_read(const Task *task);
bool copy_in_doubt(const Task *task); /* it has read fewer rows than the table holds */
#endif
