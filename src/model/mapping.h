/* How a source table becomes a target table. Shared between threads once it is built.
 *
 * Rows of a mapping have one cell per field, in the form that MySQL accepts as a literal's content and
 * prints back. In rows of keys, the fields that are not `of_key` hold NULL. */
#ifndef CTSYNC_MODEL_MAPPING_H
#define CTSYNC_MODEL_MAPPING_H
#include "common/finding.h"
#include "common/rows.h"
#include "config/config.h"
#include "target/mysql/types.h"

#define MAPPING_MAX_FIELDS 1017 /* InnoDB's limit on columns */

typedef enum {
    CELL_NUMBER, /* an exact number, safe to write unquoted */
    CELL_FLOAT,  /* safe to write unquoted; equal when the doubles are, whatever the spelling */
    CELL_TEXT,   /* valid UTF-8; dates and times too */
    CELL_BYTES,
} CellKind;

typedef struct Charset Charset;

/* A column's fields stand together, its PART_VALUE first; the derived fields come last. */
typedef struct {
    char *name;
    char *type; /* with character set and collation */
    CellKind kind;
    bool nullable, invisible;
    const Column *column; /* NULL where ctsync derives the value from the whole key */
    bool of_key;          /* known from the source key alone */
    bool primary;         /* in the target's primary key */
    Part part;
    SourceType from;
    TargetType to;
    const Charset *charset; /* of the source's bytes, for text */
    bool chosen;            /* the configuration names the type */
    bool lossy;             /* the operator agreed that values are cut to fit */
} Field;

typedef struct {
    char *entity; /* schema.table as the catalog spells it */
    Table *table;
    char *target;
    GPtrArray *fields; /* Field */
    GPtrArray *key;    /* Column, borrowed, in key order */
    /* The indexed field that is equal for any two keys which the source might call equal, or -1 where the
     * source compares keys exactly. */
    int fold_field;
    char *filter;      /* T-SQL predicate, or NULL */
    char *soft_delete; /* a nullable DATETIME(6) column that is not among the fields, or NULL */
    bool logical_key;  /* nothing makes it unique or NOT NULL, and the table is not tracked */
} Mapping;

/* What the target server's DDL depends on. */
typedef struct {
    bool mariadb;
    int version;     /* 80402 for 8.4.2 */
    bool folds_case; /* lower_case_table_names */
} Flavor;

Mapping *mapping_new(Table *table, const EntityConfig *config, const Flavor *flavor, Finding **why);
Mapping *mapping_ref(Mapping *mapping);
void mapping_unref(Mapping *mapping); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mapping, mapping_unref)

char *mapping_default_target(const char *schema, const char *table);

/* The position of a column's PART_VALUE field, or -1 where the column is left out. */
int mapping_find_column(const Mapping *mapping, const Column *column);

/* These adapt a mapping to an existing table, before it is shared. */
void field_set_type(Field *field, const TargetType *type);
void mapping_remove_column(Mapping *mapping, const Column *column);

static inline const Field *mapping_field(const Mapping *mapping, size_t index)
{
    return mapping->fields->pdata[index];
}
#endif
