/* The checks after a read, which source.h declares. A login that may not see the security policies can only
 * hold the rows that it sees against the catalog's count, which no policy filters. */
#ifndef CTSYNC_SOURCE_SQLSERVER_READ_CHECKS_H
#define CTSYNC_SOURCE_SQLSERVER_READ_CHECKS_H
#include "source/sqlserver/ct/status.h"
#include "source/sqlserver/hidden_data.h"

/* source_confirm_unaltered, with a status that was taken after the rows of a round. */
bool confirm_status(Source *source, const Mapping *mapping, const CtTableStatus *status, Finding **why);

/* It counts the table, without locks. A table that gains or loses rows meanwhile is uncountable; with
 * `insist` it is tried again, and in a snapshot. */
bool source_count_rows(Source *source, const Mapping *mapping, bool insist, RowCount *count, Finding **why);
#endif
