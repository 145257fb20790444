/* Whether an existing table can take a mapping. As in Dialect. */
#ifndef CTSYNC_TARGET_MYSQL_TABLE_REVIEW_H
#define CTSYNC_TARGET_MYSQL_TABLE_REVIEW_H
#include "target/dialect.h"

void review_table(SchemaDiff *diff);
TypeChange compare_type(const char *earlier, const Field *field);
#endif
