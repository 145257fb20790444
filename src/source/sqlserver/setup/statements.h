/* The statements that set up the source, and their form in scripts. Nothing here runs one. */
#ifndef CTSYNC_SOURCE_SQLSERVER_SETUP_STATEMENTS_H
#define CTSYNC_SOURCE_SQLSERVER_SETUP_STATEMENTS_H
#include "source/sqlserver/setup/setup_log.h"

/* Stands for the password of a new login. sqlcmd takes it from -v or from the environment. */
#define PASSWORD_VARIABLE "CTSYNC_PASSWORD"

/* ALTER TABLE queues every other query of the table behind it while it waits. */
#define SETUP_LOCK_TIMEOUT_MS 2000

typedef enum { RIGHT_SELECT, RIGHT_VIEW_CHANGES, RIGHT_ALTER, RIGHT_VIEW_DEFINITION, RIGHT_UNMASK } Right;
const char *right_name(Right right);

SetupStep change_track_database(const char *database, int64_t retention_minutes);
SetupStep change_allow_snapshots(const Config *config);
/* It is in use while anyone but `user` may view the changes. */
SetupStep change_track_table(const Config *config, const Securable *table, const char *user);
SetupStep change_grant(Right right, const Securable *on, const char *user); /* not ALTER or UNMASK */
SetupStep change_create_login(const char *login, bool password_policy);
SetupStep change_create_user(const char *user, bool contained);

/* Gives the statement that creates a login or a contained user its password. NULL if it needs one
 * and there is none. */
char *tsql_with_password(const char *sql, const char *password);

char *tsql_copy_login(const char *login, const char *sid);
char *tsql_set_retention(const char *database, int64_t minutes);

char *tsql_columns(const GPtrArray *columns); /* of Column; their names, between commas */
/* `columns` may be NULL. */
char *tsql_grant(Right right, const Securable *on, const GPtrArray *columns, const char *user);
char *tsql_revoke(const char *permission, const Securable *on, const GPtrArray *columns, const char *user);

/* The lines of a batch that change something other than a note, or else those that change a note. */
char *tsql_summary(const char *sql);

/* For scripts. The opening keeps the rest from running in another database. */
char *tsql_script_opening(const char *database);
#define TSQL_SCRIPT_CLOSING "SET NOEXEC OFF;\nGO\n"

/* The batch in a form that neither a terminal nor sqlcmd acts on, whatever its names hold: itself if it is
 * printable, and otherwise dynamic SQL. */
char *tsql_printable(const char *sql);
bool tsql_is_printable(const char *sql);

/* The retention as a number of the largest unit that holds it exactly: DAYS, HOURS or MINUTES. */
int64_t retention_in_units(int64_t minutes, const char **unit);
#endif
