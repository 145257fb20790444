#include "source/sqlserver/ct/feed.h"

#include "source/sqlserver/ct/changed_keys.h"
#include "source/sqlserver/ct/checks.h"
#include "source/sqlserver/ct/retention.h"
#include "source/sqlserver/ct/validate.h"

#include <glib/gi18n.h>

static bool read_head(Source *source, FeedHead *head, Finding **why)
{
    if (!ct_read_clock(source, head, why))
        return false;
    /* Each connection's isolation level was chosen when it opened. */
    return head->consistent == tds_info(source)->snapshots ||
           fail(why, finding_new(FINDING_ISOLATION_CHANGED,
                                 _("Snapshot isolation was turned on or off in the source database.")));
}

static bool have_changed(Source *source, const Mapping *mapping, Position since, const Rows *keys,
                         bool *changed, Finding **why)
{
    return ct_keys_changed(source, mapping, keys, version_of(since), ANY_CHANGE, changed, why);
}

const FeedClass ct_feed = {
    .has_positions = true,
    .head = read_head,
    .check_table = check_table_changes,
    .activate = activate_tracking,
    .begin = ct_begin,
    .validate = ct_validate,
    .read = ct_read,
    .count_pending = ct_count_changes,
    .changed_keys = ct_changed_keys,
    .have_changed = have_changed,
    .list_changes = ct_list_changes,
    .explain_gap = ct_explain_gap,
    .check_expiry = check_expiry,
};
