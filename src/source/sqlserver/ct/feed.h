/* Change Tracking as a feed. A position is a version. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_FEED_H
#define CTSYNC_SOURCE_SQLSERVER_CT_FEED_H
#include "source/feed.h"

extern const FeedClass ct_feed;
#endif
