#include "target/mysql/upkeep.h"

bool upkeep_packet_changed(Target *target, bool *changed, Finding **why)
{
    g_autoptr(Rows) row =
        target_query(target, "SELECT @@GLOBAL.max_allowed_packet <> @@SESSION.max_allowed_packet", why);
    *changed = row && rows_int(row, 0, 0, 0);
    return row != NULL;
}
