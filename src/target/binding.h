/* A mapping laid over the target table as it really is, which a DBA may have made or changed. */
#ifndef CTSYNC_TARGET_BINDING_H
#define CTSYNC_TARGET_BINDING_H
#include "target/catalog.h"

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
} Slot;

typedef struct {
    const Mapping *mapping;
    const TargetTable *table;
    Slot *slots;        /* the mapping's fields, then the extra columns */
    size_t fields;      /* how many of each; the soft delete marker and generated columns are neither */
    size_t extras;      /* columns outside the mapping */
    GArray *primary;    /* size_t: the slots that identify a row */
    char *by_key;       /* the quoted table, with a hint to use the index over those slots */
    GPtrArray *uniques; /* TargetIndex, borrowed: those in which rows of different keys can collide */
} Binding;

/* Borrows its arguments. */
Binding *binding_new(const Mapping *mapping, const TargetTable *table);
void binding_free(Binding *binding); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binding, binding_free)

/* Whether the column's type, without its length or attributes, is this lower-case name. */
bool slot_is(const Slot *slot, const char *type_name);
#endif
