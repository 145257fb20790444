/* Every statement that changes the source. Nothing here runs one. */
#ifndef CTSYNC_SOURCE_SQLSERVER_SETUP_STATEMENTS_H
#define CTSYNC_SOURCE_SQLSERVER_SETUP_STATEMENTS_H
#include "model/table.h"
#include "source/sqlserver/setup/setup_log.h"

/* Stands for the password of a new login. sqlcmd takes it from -v or from the environment. */
#define PASSWORD_VARIABLE "CTSYNC_PASSWORD"

/* ALTER TABLE queues every other query of the table behind it while it waits. */
#define SETUP_LOCK_TIMEOUT_MS 2000

typedef enum { RIGHT_SELECT, RIGHT_VIEW_CHANGES, RIGHT_ALTER, RIGHT_VIEW_DEFINITION, RIGHT_UNMASK } Right;
const char *right_name(Right right);

/* A change that setup makes and teardown undoes. It borrows the names that it was made from. */
typedef struct {
    SetupMark note;
    char *make, *undo; /* plain statements */
    char *present;     /* the condition that holds once it is made */
    char *in_use;      /* the condition under which it has to stay, or NULL */
} SetupStep;

void setup_step_clear(SetupStep *change);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SetupStep, setup_step_clear)

/* Each is one batch that can be run again, and keeps the note. */
char *change_make(const SetupStep *change);
char *change_undo(const SetupStep *change);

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
char *tsql_attach_user(const char *user);
char *tsql_set_retention(const char *database, int64_t minutes);
char *tsql_set_cleanup(const char *database, bool on);
char *tsql_set_compatibility(const char *database, int level);

/* `columns`, of Column, may be NULL. */
char *tsql_grant(Right right, const Securable *on, const GPtrArray *columns, const char *user);
char *tsql_revoke(const char *permission, const Securable *on, const GPtrArray *columns, const char *user);
char *tsql_grant_view_state(bool azure_database, const char *name);
char *tsql_leave_role(const char *role, const char *user);

char *tsql_add_primary_key(const Table *table, const GPtrArray *columns);
char *tsql_add_key_column(const Table *table, const char *column);

/* The lines of a batch from here that change something other than a note, or else those that change a note.
 */
char *tsql_summary(const char *sql);

/* For scripts. The first enters the database, and is NULL for a name that a script cannot hold, since a USE
 * in dynamic SQL does not last. The opening keeps the rest from running anywhere else. */
char *tsql_script_use(const char *database);
char *tsql_script_opening(const char *database);
#define TSQL_SCRIPT_CLOSING "SET NOEXEC OFF;\nGO\n"

/* The batch in a form that neither a terminal nor sqlcmd acts on, whatever its names hold: itself if it is
 * printable, and otherwise dynamic SQL. */
char *tsql_printable(const char *sql);
bool tsql_is_printable(const char *sql);

/* The retention as a number of the largest unit that holds it exactly: DAYS, HOURS or MINUTES. */
int64_t retention_in_units(int64_t minutes, const char **unit);
#endif
