/* What a SQL Server column can hold, whatever its type is called. */
#ifndef CTSYNC_MODEL_SOURCE_TYPE_H
#define CTSYNC_MODEL_SOURCE_TYPE_H
#include "model/table.h"

#define LENGTH_UNLIMITED INT32_MAX

typedef enum {
    FAMILY_UNKNOWN,
    FAMILY_INTEGER,
    FAMILY_DECIMAL,
    FAMILY_FLOAT,
    FAMILY_TEXT,
    FAMILY_BINARY,
    FAMILY_GUID,
    FAMILY_DATE,
    FAMILY_TIME,
    FAMILY_DATETIME,
    FAMILY_HIERARCHY,
    FAMILY_SPATIAL,
    FAMILY_VARIANT,
} Family;

typedef struct {
    Family family;
    int64_t least, most; /* of an integer, or of money in units of its scale */
    int whole_digits;    /* before the point */
    int scale;           /* after the point, of a number or of seconds */
    int length;          /* bytes of a binary value; characters of any other, as text */
    bool padded;         /* always of that length */
    bool wide;           /* UTF-16 */
    bool zoned;          /* datetimeoffset */
    bool single;         /* real */
    bool opaque;         /* SQL Server cannot compare it */
} SourceType;

SourceType source_type(const Column *column); /* of FAMILY_UNKNOWN for NULL */

/* Whether every value of one type is also a value of the other. */
bool source_type_holds(const SourceType *wider, const SourceType *narrower);

/* Reads what column_type_text writes, with an optional collation. NULL unless it is a known type. */
Column *column_parse(const char *name, const char *type);
char *column_declaration(const Column *column); /* the inverse */
#endif
