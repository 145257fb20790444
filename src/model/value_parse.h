/* Reads a value of a source column from text, as people type it and as cells spell it. */
#ifndef CTSYNC_MODEL_VALUE_PARSE_H
#define CTSYNC_MODEL_VALUE_PARSE_H
#include "model/source_type.h"
#include "model/value.h"

/* False unless the column's type has exactly this value. Bytes may be left in `text` itself, which the value
 * then borrows. */
bool value_parse(const Column *column, GString *text, Value *value);

/* The canonical text of a value that is neither text nor bytes; moments in ISO 8601, and in UTC. */
char *value_format(const SourceType *type, const Value *value);
#endif
