/* From db-lib's row buffer to wire values. This runs for every cell of a copy. */
#include "db/tds/link.h"

#include <glib/gi18n.h>
#include <string.h>

enum { TICKS_PER_MILLISECOND = 10000, MONEY_SCALE = 4 };

/* db-lib does not promise that a cell is aligned. */
#define LOAD(type, data) (*(type *)memcpy(&(type){ 0 }, data, sizeof(type)))

static Value integer(int64_t value)
{
    return (Value){ .kind = VALUE_INTEGER, .integer = value };
}

static Value money(int64_t value)
{
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    return (Value){ .kind = VALUE_DECIMAL, .decimal = { 0, magnitude, MONEY_SCALE, value < 0 } };
}

/* A sign byte, then the magnitude, big-endian, in the fewest bytes that hold the precision. */
static Value decimal(const DBNUMERIC *number)
{
    int length = MIN((number->precision * 33220 + 79999) / 80000, 16); /* a digit is 3.322 bits */
    uint64_t high = 0, low = 0;
    for (int i = 1; i <= length; i++) {
        high = high << 8 | low >> 56;
        low = low << 8 | number->array[i];
    }
    return (Value){ .kind = VALUE_DECIMAL,
                    .decimal = { high, low, number->scale, number->array[0] && (high || low) } };
}

static Value moment(int32_t days, int64_t ticks, int16_t offset)
{
    return (Value){ .kind = VALUE_MOMENT, .moment = { days, ticks, offset } };
}

static Value bytes(ValueKind kind, DBPROCESS *process, int column, const BYTE *data)
{
    return (Value){ .kind = kind, .bytes = { data, (size_t)dbdatlen(process, column) } };
}

/* False for a type that has no wire value. It fills the value in place, which is quicker than a copy. */
static bool decode(Value *value, DBPROCESS *process, int column, int type, const BYTE *data)
{
    switch (type) {
    case SYBBIT:
    case SYBINT1:
        *value = integer(*data);
        return true;
    case SYBINT2:
        *value = integer(LOAD(int16_t, data));
        return true;
    case SYBINT4:
        *value = integer(LOAD(int32_t, data));
        return true;
    case SYBINT8:
        *value = integer(LOAD(int64_t, data));
        return true;
    case SYBREAL:
        *value = (Value){ .kind = VALUE_FLOAT, .real = LOAD(float, data) };
        return true;
    case SYBFLT8:
        *value = (Value){ .kind = VALUE_FLOAT, .real = LOAD(double, data) };
        return true;
    case SYBMONEY4:
        *value = money(LOAD(int32_t, data));
        return true;
    case SYBMONEY: {
        DBMONEY halves = LOAD(DBMONEY, data);
        *value = money((int64_t)((uint64_t)halves.mnyhigh << 32 | halves.mnylow));
        return true;
    }
    case SYBNUMERIC:
    case SYBDECIMAL:
        *value = decimal((const DBNUMERIC *)data);
        return true;
    case SYBDATETIME4: {
        DBDATETIME4 small = LOAD(DBDATETIME4, data);
        *value = moment(small.days, (int64_t)small.minutes * 60000 * TICKS_PER_MILLISECOND, 0);
        return true;
    }
    case SYBDATETIME: {
        DBDATETIME old = LOAD(DBDATETIME, data); /* counts 1/300 s */
        *value = moment(old.dtdays, ((int64_t)old.dttime * 10 + 1) / 3 * TICKS_PER_MILLISECOND, 0);
        return true;
    }
    case SYBMSDATE:
    case SYBMSTIME:
    case SYBMSDATETIME2:
    case SYBMSDATETIMEOFFSET: {
        DBDATETIMEALL all = LOAD(DBDATETIMEALL, data);
        *value = moment(all.has_date ? all.date : 0, all.has_time ? (int64_t)all.time : 0,
                        all.has_offset ? all.offset : 0);
        return true;
    }
    case SYBCHAR:
    case SYBVARCHAR:
    case SYBNVARCHAR:
    case SYBTEXT:
    case SYBNTEXT:
    case COLUMN_NVARCHAR:
    case COLUMN_NCHAR:
    case COLUMN_XML:
        *value = bytes(VALUE_TEXT, process, column, data);
        return true;
    case SYBBINARY:
    case SYBVARBINARY:
    case SYBIMAGE:
    case COLUMN_CLR:
        *value = bytes(VALUE_BYTES, process, column, data);
        return true;
    case COLUMN_GUID:
        *value = bytes(VALUE_GUID, process, column, data);
        return true;
    default:
        return false;
    }
}

bool tds_decode_row(TdsConnection *link, int count, Finding **why)
{
    for (int i = 0; i < count; i++) {
        const BYTE *data = dbdata(link->process, i + 1);
        if (!data) {
            link->values[i].kind = VALUE_NULL;
            continue;
        }
        if (!decode(&link->values[i], link->process, i + 1, link->column_types[i], data))
            return fail(
                why, finding_new(
                         FINDING_SOURCE_VALUE_UNREADABLE,
                         _("Column %d of the result has TDS type %d, which must be converted in the query."),
                         i + 1, link->column_types[i]));
    }
    return true;
}
