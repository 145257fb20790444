/* A source table beside its target table, and what follows from the entity's mapping. */
#ifndef CTSYNC_UI_WIZARD_TABLE_PREVIEW_H
#define CTSYNC_UI_WIZARD_TABLE_PREVIEW_H
#include "checks/describe.h"
#include "ui/wizard/flow.h"

typedef struct {
    Description *entity;
    TargetInfo server;
    bool target_asked;

    Mapping *sample_mapping; /* these two only where a sample was asked for, and could be read */
    Rows *sample;
} TablePreview;

const Finding *preview_problem(const TablePreview *preview); /* what needs a decision, or NULL */
char *preview_create_table(const TablePreview *preview);     /* NULL unless ctsync would create it */

/* A task's work, whose result holds TablePreview: of every entity, or of the one in its input with a sample.
 */
void preview_all(StepTask *task, Job *job);
void preview_one(StepTask *task, Job *job);

/* Edits the fields in place and in the draft. `changed` gets the owner when it closes. */
void field_editor_open(Wizard *wizard, TablePreview *preview, Action changed, void *owner);
#endif
