/* What the login needs from each client library: login_connector.c has it for MariaDB Connector/C, and
 * login_oracle.c for libmysqlclient. The two differ most in what they allow by default. */
#ifndef CTSYNC_DB_MYSQL_LOGIN_H
#define CTSYNC_DB_MYSQL_LOGIN_H
#include "db/mysql/link.h"

/* Sets the library's own options and calls login_real_connect. *why is set only for a failure that
 * mysql_error does not explain. */
bool login_connect(MysqlConnection *link, Finding **why);
int login_socket(MYSQL *mysql);

/* login.c */
bool login_real_connect(MysqlConnection *link);
bool login_on_loopback(const Endpoint *endpoint);
bool login_may_fetch_key(const Endpoint *endpoint);
#endif
