/* A MySQL column type, as an operator types it or the server prints it. */
#ifndef CTSYNC_TARGET_MYSQL_COLUMN_TYPE_H
#define CTSYNC_TARGET_MYSQL_COLUMN_TYPE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    TO_OTHER, /* one that ctsync does not write, such as ENUM */
    TO_INTEGER,
    TO_BIT,
    TO_DECIMAL,
    TO_FLOAT,
    TO_DOUBLE,
    TO_CHAR,
    TO_VARCHAR,
    TO_TEXT,
    TO_BINARY,
    TO_VARBINARY,
    TO_BLOB,
    TO_DATE,
    TO_TIME,
    TO_DATETIME,
    TO_TIMESTAMP,
} TargetKind;

typedef struct {
    TargetKind kind;
    int64_t size; /* characters of CHAR and VARCHAR, digits of DECIMAL, otherwise bytes */
    int scale;
    bool is_unsigned;
    char collation[65]; /* of text; empty when not given */
} TargetType;

TargetType target_type_parse(const char *text); /* TO_OTHER for anything that it does not know */
void target_type_collate(TargetType *type, const char *collation);
char *target_type_name(const TargetType *type);                  /* such as VARCHAR(40) */
char *target_type_declaration(const TargetType *type);           /* with character set and collation */
bool target_type_same(const TargetType *a, const TargetType *b); /* but for the collation */

bool target_type_is_text(const TargetType *type);
bool target_type_is_bytes(const TargetType *type);
bool target_type_is_large(const TargetType *type); /* TEXT or BLOB, which no key holds whole */

/* The most that a value takes, without its length prefix. */
int64_t target_type_bytes(const TargetType *type);
#endif
