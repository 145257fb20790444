/* Reads the changes of many tables in one snapshot, and proves each read. As in FeedClass. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_READ_H
#define CTSYNC_SOURCE_SQLSERVER_CT_READ_H
#include "source/feed.h"

bool ct_read(Source *source, const FeedHead *head, FeedTable *tables, size_t count, int64_t limit,
             ChangeSink sink, void *data, Finding **why);
#endif
