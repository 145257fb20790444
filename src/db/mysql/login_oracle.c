/* The login with Oracle's libmysqlclient, which checks a certificate fully but does not say what is wrong. */
#include "db/mysql/login.h"

#ifndef MARIADB_PACKAGE_VERSION
#include <openssl/ssl.h>

static _Thread_local long verify_result;

/* The library frees a refused session before it returns, and this is the last sight of the reason. */
static void note_verify_result(void *ssl, void *data G_GNUC_UNUSED, CRYPTO_EX_DATA *all G_GNUC_UNUSED,
                               int index G_GNUC_UNUSED, long number G_GNUC_UNUSED,
                               void *pointer G_GNUC_UNUSED)
{
    verify_result = SSL_get_verify_result(ssl);
}

void target_login_init(void)
{
    SSL_get_ex_new_index(0, NULL, NULL, NULL, note_verify_result);
}

bool login_connect(MysqlConnection *link, Finding **why)
{
    static const unsigned modes[] = { [TLS_VERIFY] = SSL_MODE_VERIFY_IDENTITY,
                                      [TLS_TRUST] = SSL_MODE_REQUIRED,
                                      [TLS_OFF] = SSL_MODE_DISABLED };
    TlsMode tls = target_tls_mode(&link->endpoint);
    mysql_options(link->mysql, MYSQL_OPT_SSL_MODE, &modes[tls]);
    mysql_options(link->mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY,
                  &(bool){ login_may_fetch_key(&link->endpoint) });
    verify_result = X509_V_OK;
    if (login_real_connect(link))
        return true;
    if (tls == TLS_VERIFY && verify_result != X509_V_OK)
        fail(why, target_bad_certificate(X509_verify_cert_error_string(verify_result)));
    return false;
}

int login_socket(MYSQL *mysql)
{
    return mysql->net.fd;
}
#endif
