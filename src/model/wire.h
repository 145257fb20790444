/* A value exactly as SQL Server sent it, free of the client library's types. */
#ifndef CTSYNC_MODEL_WIRE_H
#define CTSYNC_MODEL_WIRE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    WIRE_NULL,
    WIRE_INTEGER, /* bit too */
    WIRE_FLOAT,   /* real is widened, which is exact */
    WIRE_DECIMAL, /* money too, with a scale of 4 */
    WIRE_TEXT,    /* UTF-8, in bytes */
    WIRE_BYTES,
    WIRE_GUID, /* 16 bytes in wire order, in bytes */
    WIRE_MOMENT,
} WireKind;

typedef struct {
    WireKind kind;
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
} WireValue;
#endif
