/* Which class serves an endpoint. */
#include "target/mysql/server.h"
#include "target/target.h"

const TargetClass *target_class(const Endpoint *endpoint G_GNUC_UNUSED)
{
    return &mysql_target;
}

void target_library_init(void)
{
    mysql_target.init();
}
