/* Hashes of values, equal whichever server spelled them. */
#ifndef CTSYNC_COMPARE_DIGEST_H
#define CTSYNC_COMPARE_DIGEST_H
#include "model/mapping.h"

uint64_t digest_cell(const Field *field, Cell cell);
uint64_t digest_row(const Mapping *mapping, const Rows *rows, size_t row);
#endif
