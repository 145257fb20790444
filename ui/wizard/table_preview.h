/* A source table beside its target table, and what follows from the entity's mapping. */
#ifndef CTSYNC_UI_WIZARD_TABLE_PREVIEW_H
#define CTSYNC_UI_WIZARD_TABLE_PREVIEW_H
#include "target/schema/plan.h"
#include "ui/wizard/flow.h"

typedef struct {
    EntityConfig *entity;
    Table *table; /* NULL when the login does not see it */
    char *target_name;
    TargetTable *existing; /* NULL when there is none, or the target cannot be asked */
    TargetInfo server;
    json_t *layout;   /* NULL unless the entity was started */
    Finding *clash;   /* something else writes to that table */
    SchemaPlan *plan; /* NULL without the table */
    bool target_asked;

    Mapping *sample_mapping; /* these two only where a sample was asked for, and could be read */
    Rows *sample;
} TablePreview;

void preview_plan(TablePreview *preview);                    /* again, after the entity changed */
const Finding *preview_problem(const TablePreview *preview); /* what needs a decision, or NULL */
char *preview_create_table(const TablePreview *preview);     /* NULL unless ctsync would create it */

/* A task's work, whose result holds Pairing: of every entity, or of the one in its input with a sample. */
void preview_all(Task *task, Job *job);
void preview_one(Task *task, Job *job);

/* Edits the fields in place and in the draft. `changed` gets the owner when it closes. */
void field_editor_open(Wizard *wizard, TablePreview *preview, Action changed, void *owner);
#endif
