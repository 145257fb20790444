/* Whether the pipeline's login can read a table: source_check_table, and what other checks share with it. */
#ifndef CTSYNC_SOURCE_SQLSERVER_TABLE_CHECKS_H
#define CTSYNC_SOURCE_SQLSERVER_TABLE_CHECKS_H
#include "source/sqlserver/server.h"
#include "source/sqlserver/setup/securable.h"

/* The Columns, borrowed, that the entity does not leave out. */
GPtrArray *table_wanted_columns(const EntityConfig *entity, const Table *table);
char *grantee(Source *source, const Config *config); /* the user to name in a grant */

/* Append statements that read at most one row, and send no value. `columns`, of Column, may be NULL. */
void tsql_append_table_read(GString *sql, const Securable *table, const GPtrArray *columns);
void tsql_append_changes_read(GString *sql, const Securable *table, int64_t version);

/* These get the server's own words on a fault, or NULL. */
Finding *failure_of(Source *source, const char *sql);
Finding *changes_read_failure(Source *source, const Securable *table);
/* Takes the failure. One that is not the server's refusal says nothing about the table. */
Finding *with_refusal(Finding *finding, Finding *failure);
#endif
