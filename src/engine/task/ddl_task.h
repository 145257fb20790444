/* The task that runs one statement on an entity's target table. */
#ifndef CTSYNC_ENGINE_TASK_DDL_TASK_H
#define CTSYNC_ENGINE_TASK_DDL_TASK_H
#include "engine/task/task.h"

typedef enum {
    DDL_EMPTY,
    DDL_INDEX,
    DDL_ALTER,
    DDL_OPTIONAL_ALTER, /* the entity can go on without it */
} DdlKind;

typedef struct {
    DdlKind kind;
    char *table, *statement;
    /* Out. */
    char *fingerprint; /* of the table afterwards, so that ctsync's own change is not taken for another's */
    bool undone;       /* the emptied table has rows again */
} Ddl;

TaskSpec ddl_task(DdlKind kind, const char *table, char *statement); /* takes statement */
#endif
