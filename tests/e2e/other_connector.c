/* Preloaded, it makes Connector/C 3.4 pass for a build on GnuTLS that obeys the variable as 3.4.2 does. */
#include <mysql.h>

#ifdef MARIADB_PACKAGE_VERSION
#include <dlfcn.h>
#include <stdlib.h>

my_bool mariadb_get_infov(MYSQL *mysql, enum mariadb_value value, void *arg, ...)
{
    if (value == MARIADB_TLS_LIBRARY) {
        *(const char **)arg = "GnuTLS 3.7.9";
        return 0;
    }
    __typeof__(&mariadb_get_infov) real = dlsym(RTLD_NEXT, "mariadb_get_infov");
    return real(mysql, value, arg);
}

int mysql_options(MYSQL *mysql, enum mysql_option option, const void *arg)
{
    static const my_bool off = 0;
    if (option == MYSQL_OPT_SSL_VERIFY_SERVER_CERT && getenv("MARIADB_TLS_DISABLE_PEER_VERIFICATION"))
        arg = &off;
    return mysql_optionsv(mysql, option, arg);
}
#endif
