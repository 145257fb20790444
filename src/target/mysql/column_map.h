/* A mapping laid over the target table as it really is, which a DBA may have made or changed. */
#ifndef CTSYNC_TARGET_MYSQL_COLUMN_MAP_H
#define CTSYNC_TARGET_MYSQL_COLUMN_MAP_H
#include "target/mysql/server.h"

typedef enum {
    SPELL_BARE,
    SPELL_TEXT,
    SPELL_BYTES,
    SPELL_BIT, /* one byte, which MySQL compares only with a number */
} Spelling;

typedef struct {
    const char *name;
    Spelling spelling;
    const TargetColumn *column; /* NULL when the table lacks it */
} MappedColumn;

typedef struct {
    const Mapping *mapping;
    const TargetTable *table;
    MappedColumn *slots; /* the mapping's fields, then the extra columns */
    size_t fields;       /* how many of each; the soft delete marker and generated columns are neither */
    size_t extras;       /* columns outside the mapping */
    GArray *primary;     /* size_t: the slots that identify a row */
    char *by_key;        /* the quoted table, with a hint to use the index over those slots */
    GPtrArray *uniques;  /* TargetIndex, borrowed: those in which rows of different keys can collide */
} ColumnMap;

/* Borrows its arguments. */
ColumnMap *column_map_new(const Mapping *mapping, const TargetTable *table);
void column_map_free(ColumnMap *map); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ColumnMap, column_map_free)

/* Whether the column's type, without its length or attributes, is this lower-case name. */
bool column_is(const MappedColumn *slot, const char *type_name);
#endif
