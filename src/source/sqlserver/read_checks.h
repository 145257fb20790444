/* The checks after a read that source.h declares, for a caller that has the table's status already. */
#ifndef CTSYNC_SOURCE_SQLSERVER_READ_CHECKS_H
#define CTSYNC_SOURCE_SQLSERVER_READ_CHECKS_H
#include "source/sqlserver/ct/status.h"

/* source_confirm_unaltered, with a status that was taken after the rows of a round. */
bool confirm_status(Source *source, const Mapping *mapping, const CtTableStatus *status, Finding **why);
#endif
