/* Reads a value of a source column from text, as people type it and as cells spell it. */
#ifndef CTSYNC_MODEL_LITERAL_H
#define CTSYNC_MODEL_LITERAL_H
#include "model/source_type.h"
#include "model/wire.h"

/* False unless the column's type has exactly this value. Bytes may be left in `text` itself, which the value
 * then borrows. */
bool literal_parse(const Column *column, GString *text, WireValue *value);

/* The canonical text of a value that is neither text nor bytes; moments in ISO 8601, and in UTC. */
char *literal_format(const SourceType *type, const WireValue *value);
#endif
