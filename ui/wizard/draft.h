/* What the operator has chosen so far. Each job works on a copy, and opens connections of its own. */
#ifndef CTSYNC_UI_WIZARD_DRAFT_H
#define CTSYNC_UI_WIZARD_DRAFT_H
#include "source/sqlserver/server.h"
#include "target/target.h"

/* Kept in memory only. No user means no administrator, and an empty one means a Kerberos ticket. */
typedef struct {
    char *user, *password;
} Administrator;

typedef struct {
    Config *config;
    Administrator source_admin, target_admin;
    bool password_policy;
} Draft;

void draft_init(Draft *draft, const Config *config); /* with the administrators of the environment */
void draft_copy(Draft *into, const Draft *from);
void draft_clear(Draft *draft);
void administrator_set(Administrator *admin, const char *user, const char *password);

/* These connect as the administrator, or else as the pipeline's own login. While that login cannot sign in,
 * since a script has yet to create it, they succeed without a connection. */
bool draft_open_source(const Draft *draft, Cancel *cancel, Source **source, Finding **why);
bool draft_open_target(const Draft *draft, Cancel *cancel, Target **target, Finding **why);

/* Reports every failure. It does not try, and sets no reason, while the login has no password. */
Source *draft_try_source(const Draft *draft, Cancel *cancel, Finding **why);

/* As the pipeline's own user, in its database. */
Target *draft_own_target(const Draft *draft, Cancel *cancel, Finding **why);

EntityConfig *config_find_entity(const Config *config, const char *name); /* NULL unless it is listed */
void config_drop_entity(Config *config, const char *name); /* whether it is listed or a pattern matches it */
#endif
