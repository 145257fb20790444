/* The pipeline's database and user on the target, and the server settings that ctsync depends on. */
#ifndef CTSYNC_TARGET_MYSQL_ACCOUNT_H
#define CTSYNC_TARGET_MYSQL_ACCOUNT_H
#include "target/mysql/server.h"

#define TARGET_PRIVILEGES "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP"

typedef struct {
    char *user, *host;
    bool database_exists, user_exists, privileged;
    bool requires_tls;  /* if it is created */
    bool literal_names; /* a grant takes _ and % in a database's name as they are */
} TargetAccount;

/* What an administrator sees of it. With NULL, nothing is taken to exist. */
bool target_read_account(Target *admin, const Endpoint *endpoint, TargetAccount *account, Finding **why);
bool target_read_own_account(Target *target, TargetAccount *account, Finding **why);
void target_account_clear(TargetAccount *account);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TargetAccount, target_account_clear)

/* Appends the privileges that the connected user lacks on its database, and sets *refusal to the server's
 * answer for the first. */
bool target_find_missing_privileges(Target *target, GString *missing, Finding **refusal, Finding **why);

char *ddl_create_database(const char *database);
char *ddl_create_user(const TargetAccount *account);
char *ddl_drop_user(const TargetAccount *account);
char *ddl_grant(const TargetAccount *account, const char *privileges, const char *database);
char *ddl_set_variable(const TargetInfo *server, const char *name, int64_t value);

/* Runs statements that are separated by semicolons. A password, unless NULL, fills in the blank. */
bool target_run_statements(Target *target, const char *sql, const char *password, Finding **why);
#endif
