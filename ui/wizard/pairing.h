/* A source table beside its target table, and what follows from the entity's mapping. */
#ifndef CTSYNC_UI_WIZARD_PAIRING_H
#define CTSYNC_UI_WIZARD_PAIRING_H
#include "checks/schema.h"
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
} Pairing;

void pairing_plan(Pairing *pairing);                    /* again, after the entity changed */
const Finding *pairing_problem(const Pairing *pairing); /* what needs a decision, or NULL */
char *pairing_create_table(const Pairing *pairing);     /* NULL unless ctsync would create it */

/* A task's work, whose result holds Pairing: of every entity, or of the one in its input with a sample. */
void pair_all(Task *task, Job *job);
void pair_one(Task *task, Job *job);

/* Edits the fields in place and in the draft. `changed` gets the owner when it closes. */
void field_editor_open(Wizard *wizard, Pairing *pairing, Action changed, void *owner);
#endif
