/* Turns a source value into the cell that a field's MySQL column prints back, and cells back into text. */
#ifndef CTSYNC_TARGET_MYSQL_CELLS_H
#define CTSYNC_TARGET_MYSQL_CELLS_H
#include "model/mapping.h"
#include "model/value.h"

typedef enum {
    ENCODED,
    ENCODE_UNEXPECTED, /* not of the field's source type, or with more digits */
    ENCODE_BAD_TEXT,   /* bytes that are no text in their encoding */
    ENCODE_TOO_LARGE,
} EncodeResult;

/* Appends one cell, or none on failure. Text comes as VALUE_TEXT, or as VALUE_BYTES in the field's charset.
 */
EncodeResult value_store(const Field *field, const Value *value, Rows *into);

/* The whole value of the column whose fields start at `field`, as value_parse reads it: with its seventh
 * digit, and with bytes in hexadecimal. NULL for NULL. */
GString *value_text(const Mapping *mapping, size_t field, const Rows *rows, size_t row);

/* For people: a column's value in these rows, or what it becomes in `type` where that is not NULL. NULL when
 * the column is left out or the type cannot be used. */
char *value_sample(const Mapping *mapping, const Column *column, const Rows *rows, size_t row,
                   const char *type);
#endif
