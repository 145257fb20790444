/* Writes a mapping's rows inside the caller's transaction. After any failure the caller rolls back.
 * A warning that means a changed or dropped value is a failure, which names the key and the column. */
#ifndef CTSYNC_TARGET_MYSQL_WRITER_H
#define CTSYNC_TARGET_MYSQL_WRITER_H
#include "target/mysql/catalog.h"

typedef struct Writer Writer;

typedef struct {
    WriteMethod method;
    int batch_rows;     /* the most in one statement; 0 sizes statements by bytes */
    bool mostly_new;    /* few of the keys are expected in the table */
    bool only_existing; /* rows that the table lacks are skipped */
} WriterOptions;

/* Borrows its arguments. */
Writer *writer_new(Target *target, const Mapping *mapping, const TargetTable *table, WriterOptions options);
void writer_free(Writer *writer); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

/* Makes these rows the table's, whole. Columns outside the mapping keep their values. */
bool writer_write(Writer *writer, const Rows *rows, Finding **why);

/* Deletes these keys, or marks them under soft delete. A key may match nothing. */
bool writer_delete(Writer *writer, const Rows *keys, Finding **why);

/* Whether rows wait for others to give up a unique value, so that the transaction must not commit yet. */
bool writer_holds_back(const Writer *writer);

/* Writes the rows that were held back. Call it before every commit, and before a key that was written
 * is written or deleted again. */
bool writer_finish(Writer *writer, Finding **why);

/* Appends the table's keys that the source might call equal to a key of these rows, but that are not
 * spelled like any of them. Does nothing for a mapping without a fold field. */
bool writer_find_spellings(Writer *writer, const Rows *rows, Rows *candidates, Finding **why);
#endif
