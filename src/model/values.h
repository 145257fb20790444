/* Turns a source value into the cell that a field's MySQL column prints back, and cells back into text. */
#ifndef CTSYNC_MODEL_VALUES_H
#define CTSYNC_MODEL_VALUES_H
#include "model/mapping.h"
#include "model/wire.h"

typedef enum {
    VALUE_STORED,
    VALUE_UNEXPECTED, /* not of the field's source type, or with more digits */
    VALUE_BAD_TEXT,   /* bytes that are no text in their encoding */
    VALUE_TOO_LARGE,
} ValueOutcome;

/* Appends one cell, or none on failure. Text comes as WIRE_TEXT, or as WIRE_BYTES in the field's charset. */
ValueOutcome value_store(const Field *field, const WireValue *value, Rows *into);

/* The whole value of the column whose fields start at `field`, as value_parse reads it: with its seventh
 * digit, and with bytes in hexadecimal. NULL for NULL. */
GString *value_text(const Mapping *mapping, size_t field, const Rows *rows, size_t row);

/* For people: a column's value in these rows, or what it becomes in `type` where that is not NULL. NULL when
 * the column is left out or the type cannot be used. */
char *value_sample(const Mapping *mapping, const Column *column, const Rows *rows, size_t row,
                   const char *type);
#endif
