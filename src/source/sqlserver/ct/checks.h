/* Whether the pipeline's login can read a table's changes, and automatic activation. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_CHECKS_H
#define CTSYNC_SOURCE_SQLSERVER_CT_CHECKS_H
#include "source/feed.h"
#include "source/sqlserver/database.h"

/* As in FeedClass. */
Finding *check_table_changes(Source *source, const Config *config, const Table *table, const FeedHead *head);
bool activate_tracking(Source *source, const Config *config, const Table *table, GPtrArray *ran,
                       Finding **why);

/* Why the activation of an untracked table would fail for want of a right; NULL when it would not. */
Finding *check_activation(Source *source, const Config *config, const DatabaseState *database,
                          const Table *table);
#endif
