/* What the target's catalog says of its tables. A TargetTable is shared between threads once it is built. */
#ifndef CTSYNC_TARGET_MYSQL_CATALOG_H
#define CTSYNC_TARGET_MYSQL_CATALOG_H
#include "db/mysql/connection.h"

typedef struct {
    char *name;
    char *type; /* as the server prints it */
    char *collation;
    char *comment;
    bool nullable, has_default, generated, auto_increment, invisible;
} TargetColumn;

typedef struct {
    char *name;
    bool primary, unique, prefix;
    GStrv columns;
} TargetIndex;

typedef struct {
    char *name;
    char *engine;
    bool transactional;
    bool has_triggers;
    int64_t rows;       /* approximate */
    GPtrArray *columns; /* TargetColumn */
    GPtrArray *indexes; /* TargetIndex */
    /* Differs once the table was re-created, or its columns or unique indexes were altered. */
    char *stamp;
} TargetTable;

TargetTable *target_table_new(const char *name); /* without columns, indexes or a stamp */
TargetTable *target_table_ref(TargetTable *table);
void target_table_unref(TargetTable *table); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TargetTable, target_table_unref)

const TargetColumn *target_table_column(const TargetTable *table, const char *name); /* in any case */
const TargetIndex *target_table_primary_key(const TargetTable *table);

/* One TargetTable for each name, or NULL where there is none, in a few queries however many there are. */
GPtrArray *target_describe_tables(Target *target, const char *const *names, size_t count, Finding **why);

bool target_has_rows(Target *target, const char *table, bool *has_rows, Finding **why);
bool target_count_up_to(Target *target, const char *table, int64_t most, int64_t *count, Finding **why);
#endif
