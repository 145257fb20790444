/* A value exactly as SQL Server sent it, free of the client library's types. */
#ifndef CTSYNC_MODEL_VALUE_H
#define CTSYNC_MODEL_VALUE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    VALUE_NULL,
    VALUE_INTEGER, /* bit too */
    VALUE_FLOAT,   /* real is widened, which is exact */
    VALUE_DECIMAL, /* money too, with a scale of 4 */
    VALUE_TEXT,    /* UTF-8, in bytes */
    VALUE_BYTES,
    VALUE_GUID, /* 16 bytes in wire order, in bytes */
    VALUE_MOMENT,
} ValueKind;

typedef struct {
    ValueKind kind;
    union {
        int64_t integer;
        double real;
        struct {
            uint64_t high, low; /* the magnitude */
            uint8_t scale;
            bool negative;
        } decimal;
        struct {
            const uint8_t *data; /* valid until the next row */
            size_t length;
        } bytes;
        struct {
            int32_t days;   /* since 1900-01-01 */
            int64_t ticks;  /* of 100 ns since midnight; datetime is rounded to the millisecond it shows as */
            int16_t offset; /* minutes; days and ticks are UTC where there is one */
        } moment;
    };
} Value;
#endif
