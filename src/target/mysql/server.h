/* What the files of this folder share. A Target's connection is a MysqlConnection. */
#ifndef CTSYNC_TARGET_MYSQL_SERVER_H
#define CTSYNC_TARGET_MYSQL_SERVER_H
#include "db/mysql/connection.h"
#include "target/target.h"

enum { VARIANT_MYSQL, VARIANT_MARIADB }; /* a version is 80402 for 8.4.2 */

static inline bool is_mariadb(const TargetInfo *server)
{
    return server->variant == VARIANT_MARIADB;
}
#endif
