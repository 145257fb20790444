/* The entities that an inquiry names, as both servers and the saved state describe them now. */
#ifndef CTSYNC_ENGINE_SUBJECTS_H
#define CTSYNC_ENGINE_SUBJECTS_H
#include "checks/schema.h"
#include "engine/request.h"
#include "source/connection.h"
#include "target/state.h"

typedef struct {
    const Config *config;
    Stop *stop;
    Source *source;
    Target *target;
    GPtrArray *all_entities, *records;
    GPtrArray *entities;               /* EntityConfig, borrowed: the chosen ones */
    GPtrArray *tables, *target_tables; /* one for each of those, or NULL */
} Subjects;

/* Connects. A name that matches no entity fails with the id "unknown-entity". */
Subjects *subjects_open(const Config *config, const Request *request, Finding **why);
void subjects_close(Subjects *subjects); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subjects, subjects_close)

/* Replaces a connection that the failure on one entity has closed. */
bool subjects_reconnect(Subjects *subjects, Finding **why);

typedef struct {
    const Record *record;
    const TargetTable *table;
    SchemaPlan *plan; /* has a mapping, and may have a stop too */
} Subject;

/* Fails for an entity that was never started, or whose rows cannot be read on both sides. */
bool subjects_take(const Subjects *subjects, size_t index, Subject *subject, Finding **why);
void subject_clear(Subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)
#endif
