/* The statements that make and change a target table. */
#ifndef CTSYNC_TARGET_MYSQL_DDL_H
#define CTSYNC_TARGET_MYSQL_DDL_H
#include "target/mysql/column_type.h"
#include "target/mysql/server.h"

char *ddl_create_table(const TargetInfo *server, const Mapping *mapping);

/* One ALTER TABLE for those of the source's secondary indexes that the table lacks, all as non-unique
 * indexes; NULL when there are none. */
char *ddl_add_indexes(const Mapping *mapping, const TargetTable *table, const char *database);

/* One ALTER TABLE from clauses, which the functions below return; NULL when there are none. */
char *ddl_alter_table(const char *database, const char *table, const GPtrArray *clauses);

char *ddl_add_column(const Field *field, const TargetType *type, const char *comment,
                     const TargetInfo *server);
char *ddl_add_soft_delete(const char *name);

/* Keeps the column's type where `type` is NULL. */
char *ddl_change_column(const TargetColumn *column, const char *name, const TargetType *type, bool nullable);
char *ddl_column_clause(ColumnClause kind, const TargetColumn *column, const char *new_name);
char *ddl_drop_index(const TargetIndex *index);
char *ddl_set_primary_key(const Mapping *mapping, const TargetTable *table);
char *ddl_add_index(const char *column);
char *ddl_use_innodb(void);
char *ddl_empty_table(const char *database, const char *table);

/* For scripts. A statement with a control character in a name or a string becomes a prepared one that
 * spells it in hexadecimal. Each statement must end in a semicolon, apart from the last. */
char *ddl_printable(const char *sql);
#endif
