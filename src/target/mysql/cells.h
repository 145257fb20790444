/* Turns a source value into the cell that a field's MySQL column prints back. */
#ifndef CTSYNC_TARGET_MYSQL_CELLS_H
#define CTSYNC_TARGET_MYSQL_CELLS_H
#include "model/mapping.h"
#include "target/mysql/column_type.h"

static inline const TargetType *field_type(const Field *field)
{
    return field->storage;
}

void field_set_type(Field *field, const TargetType *type); /* and with it its kind and its encoder */
char *value_sample(const Mapping *mapping, const Column *column, const Rows *rows, size_t row,
                   const char *type);
#endif
