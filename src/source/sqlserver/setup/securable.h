/* What a right is granted on: the database, a schema, a table or a view. */
#ifndef CTSYNC_SOURCE_SQLSERVER_SETUP_SECURABLE_H
#define CTSYNC_SOURCE_SQLSERVER_SETUP_SECURABLE_H
#include <stdbool.h>

typedef struct {
    const char *schema; /* NULL for the database */
    const char *table;  /* NULL for the database or a schema */
    bool is_view;
} Securable;

extern const Securable whole_database;

/* For hash tables. The detail may be in any letter case. */
char *securable_key(const Securable *on, const char *detail);

char *tsql_securable(const Securable *on);    /* as GRANT names a schema or an object */
char *tsql_securable_id(const Securable *on); /* an expression for its id */

/* A condition for its rows in sys.database_permissions or sys.extended_properties. */
char *tsql_securable_rows(const Securable *on);
#endif
