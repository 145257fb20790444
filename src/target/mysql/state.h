/* A pipeline's saved state, in the _ctsync_* tables of the target database. */
#ifndef CTSYNC_TARGET_MYSQL_STATE_H
#define CTSYNC_TARGET_MYSQL_STATE_H
#include "db/mysql/connection.h"
#include "state/record.h"

/* Reading takes no lock and creates nothing. Records come with the pipeline's version worked in. */
GPtrArray *state_load(Target *target, const char *pipeline, Finding **why);
bool state_load_one(Target *target, const char *pipeline, const char *entity, EntityRecord **record,
                    Finding **why);
bool state_read_epoch(Target *target, const char *pipeline, int64_t *epoch,
                      Finding **why); /* 0 without one */

/* Makes the tables and the pipeline's row where they are missing. Fails on a read-only server. */
bool state_create(Target *target, const char *pipeline, Finding **why);

/* The settings of the last process that ran the pipeline. *digest is NULL where none has left any. */
bool state_save_writer(Target *target, const char *pipeline, const json_t *digest, Finding **why);
bool state_load_writer(Target *target, const char *pipeline, json_t **digest, Finding **why);

/* The other pipeline or entity that has claimed the table, as a finding; NULL in *clash when none has. */
bool state_find_claim(Target *target, const char *pipeline, const char *entity, const char *table,
                      Finding **clash, Finding **why);

/* A start or pause command, as JSON, that waits for the pipeline's writer. */
typedef struct {
    int64_t id;
    json_t *command;
} Wish;

bool state_add_wish(Target *target, const char *pipeline, const json_t *command, Finding **why);
GPtrArray *state_load_wishes(Target *target, const char *pipeline, Finding **why);

/* These go inside a transaction that lease_commit ends. */
bool state_save(Target *target, const char *pipeline, const EntityRecord *record, Finding **why);
bool state_save_position(Target *target, const char *pipeline, const EntityRecord *record, Finding **why);
bool state_save_copied(Target *target, const char *pipeline, const char *entity, GBytes *key, int64_t rows,
                       Finding **why);
bool state_save_version(Target *target, const char *pipeline, int64_t version, int64_t current_at,
                        Finding **why);
bool state_drop_wish(Target *target, int64_t id, Finding **why);
bool state_forget(Target *target, const char *pipeline, const char *entity, Finding **why);
#endif
