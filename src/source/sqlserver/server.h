/* What the files of this folder and those below it share. A Source is a TdsConnection. */
#ifndef CTSYNC_SOURCE_SQLSERVER_SERVER_H
#define CTSYNC_SOURCE_SQLSERVER_SERVER_H
#include "common/sql_format.h"
#include "db/tds/connection.h"
#include "source/source.h"

#define NO_VERSION (-1)
#define SOURCE_BATCH_BYTES (512 * 1024)
#define SCAN_TIMEOUT_SECONDS 3600

static inline int64_t version_of(Position position)
{
    return position_known(position) ? g_ascii_strtoll(position.text, NULL, 10) : NO_VERSION;
}
#endif
