/* The steps of a setup. Each inspects a server and returns findings: ok lines, tips, warnings and errors.
 * The advice of a finding states the impact of its fix. Running it again after a fix reads the result back.
 *
 * `source` is connected to config->source.database, as an administrator or as anyone else, and may be NULL.
 * Whatever cannot be seen gets a fix that tests for itself, so a script can always be saved. `entities`
 * holds EntityConfig. Every call waits on the server. Those with `why` return NULL when they fail. */
#ifndef CTSYNC_SOURCE_SQLSERVER_SETUP_SETUP_H
#define CTSYNC_SOURCE_SQLSERVER_SETUP_SETUP_H
#include "source/sqlserver/server.h"

GPtrArray *check_source_server(Source *source); /* version and edition */

/* Tracking, retention, cleanup, snapshot isolation, the right to alter, and the compatibility level.
 * Follows config->retention_minutes and config->snapshot_isolation. */
GPtrArray *check_database(Source *source, const Config *config, Finding **why);

/* A finding for each table that is not tracked or cannot be, and one line for all the others.
 * Follows config->track_columns. */
GPtrArray *check_tracking(Source *source, const Config *config, const GPtrArray *entities, Finding **why);

/* Creates or reuses the login config->source.user, and grants per table or, with config->grant_per_schema,
 * per schema. No finding holds the password: see FixRun. */
GPtrArray *check_login(Source *source, const Config *config, const GPtrArray *entities, bool password_policy,
                       Finding **why);

/* Signs in as the pipeline's login, which need have no right in the database yet. `admin` tells
 * what kind of account it is. A refusal fails with the id "login-unproved". */
bool prove_source_password(Source *admin, const Endpoint *endpoint, Cancel *cancel, Finding **why);
Finding *finding_unproved(const char *login);

const char *script_cannot_prove(void); /* the advice that takes the place of that proof */

/* Signs in as config->source, reads each table and its changes, and points out needless rights. */
GPtrArray *prove_login(const Config *config, const GPtrArray *entities, Cancel *cancel);

/* The rights that the connected login, the pipeline's own, holds and does not need. */
GPtrArray *check_needless_rights(Source *source, const Config *config, Finding **why);

/* Notes on the source that the pipeline config->name uses these tables, so that the teardown of another
 * pipeline leaves them alone. It comes last, once the pipeline has its name. */
GPtrArray *check_usage(Source *source, const Config *config, const GPtrArray *entities, Finding **why);

typedef struct {
    int64_t rows, bytes; /* approximate, of the tables that the login sees */
} CopySize;

bool estimate_copy(Source *source, const GPtrArray *entities, CopySize *size, Finding **why);

/* Passes the password policies of both servers, and needs no quoting. */
char *password_generate(void);
#endif
