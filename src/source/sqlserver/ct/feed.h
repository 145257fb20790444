/* Change Tracking as a feed. A position is a version. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_FEED_H
#define CTSYNC_SOURCE_SQLSERVER_CT_FEED_H
#include "source/feed.h"

extern const FeedClass ct_feed;

/* Its `read`, from read.c. */
bool ct_read(Source *source, const FeedHead *head, FeedTable *tables, size_t count, int64_t limit,
             ChangeSink sink, void *data, Finding **why);
#endif
