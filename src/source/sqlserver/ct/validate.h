/* Takes a position, and proves later that it may still be read from. */
#ifndef CTSYNC_SOURCE_SQLSERVER_CT_VALIDATE_H
#define CTSYNC_SOURCE_SQLSERVER_CT_VALIDATE_H
#include "source/sqlserver/ct/status.h"

/* As in FeedClass. */
bool ct_begin(Source *source, FeedTable *tables, size_t count, Finding **why);
bool ct_validate(Source *source, const FeedHead *head, FeedTable *tables, size_t count, Finding **why);
Finding *ct_explain_gap(const char *entity, const Checkpoint *checkpoint);

/* Whether the position holds for this status, taken after a read that found the table `changed` or not. It
 * may ask about the sentinel, and make the table suspect. */
bool ct_prove_position(Source *source, const FeedHead *head, FeedTable *table, const CtTableStatus *status,
                       bool changed, Finding **why);
#endif
