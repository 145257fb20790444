/* The login with MariaDB Connector/C. 3.3 and 3.4 share a soname, so headers do not say which one runs. */
#include "db/mysql/connection.h"
#include "db/mysql/login.h"

#ifdef MARIADB_PACKAGE_VERSION
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/socket.h>

/* The release that brought the verification callback also stopped checking the name on loopback. */
enum { CALLBACK_SINCE = 30402, OPTION_CALLBACK = MARIADB_OPT_RESTRICTED_AUTH + 5 };
#if MARIADB_PACKAGE_VERSION_ID >= 30402
G_STATIC_ASSERT(OPTION_CALLBACK == (int)MARIADB_OPT_TLS_VERIFICATION_CALLBACK);
#endif

/* A function that Connector/C exports, and the start of its MARIADB_TLS. Their headers need private ones. */
int ma_pvio_register_callback(my_bool add, void (*callback)(int mode, MYSQL *mysql, const unsigned char *data,
                                                            size_t length));
typedef struct {
    void *data, *pvio;
    SSL *ssl;
} TlsSession;

/* The login under way on this thread, since the callbacks take no argument of ours. */
static _Thread_local struct Login {
    const char *host;
    GByteArray *greeting; /* NULL when none is awaited */
    bool lacks_tls, key_forbidden, key_requested;
    long verify_result;
} login;

/* Unless it verifies the certificate, Connector/C logs in without TLS where the greeting offers none.
 * So the greeting is watched, and the link is cut before anything is sent. */
static void watch_greeting(int mode, MYSQL *mysql, const unsigned char *data, size_t length)
{
    enum { READING = 0, HEADER = 4, ERROR_PACKET = 255, VERSION_TO_CAPABILITIES = 14 };
    if (!login.greeting || mode != READING || (ssize_t)length <= 0)
        return;
    const GByteArray *seen = g_byte_array_append(login.greeting, data, length);
    if (seen->len <= HEADER ||
        seen->len < HEADER + (seen->data[0] | seen->data[1] << 8 | (guint)seen->data[2] << 16))
        return;
    const uint8_t *end = seen->data + seen->len,
                  *version_end = memchr(seen->data + HEADER, 0, seen->len - HEADER);
    bool offers_tls = version_end && end - version_end > VERSION_TO_CAPABILITIES + 1 &&
                      version_end[VERSION_TO_CAPABILITIES + 1] << 8 & CLIENT_SSL;
    login.lacks_tls = !offers_tls && seen->data[HEADER] != ERROR_PACKET;
    if (login.lacks_tls)
        shutdown(mysql_get_socket(mysql), SHUT_RDWR);
    login.greeting = NULL;
}

/* Connector/C also asks for the server's key whenever it wants one, and no option stops every release of it.
 * So the link is cut at the request, before the password can follow. */
static void watch_key_request(int mode, MYSQL *mysql, const unsigned char *data, size_t length)
{
    enum { WRITING = 1, ONE_BYTE_PACKET = 5, SHA256_REQUEST = 1, CACHING_SHA2_REQUEST = 2 };
    if (!login.key_forbidden || mode != WRITING || length != ONE_BYTE_PACKET ||
        (data[length - 1] != SHA256_REQUEST && data[length - 1] != CACHING_SHA2_REQUEST))
        return;
    login.key_requested = true;
    shutdown(mysql_get_socket(mysql), SHUT_RDWR);
}

void target_login_init(void)
{
    g_unsetenv("MARIADB_TLS_DISABLE_PEER_VERIFICATION");
    ma_pvio_register_callback(true, watch_greeting);
    ma_pvio_register_callback(true, watch_key_request);
}

/* The rule of 3.3, so that a certificate is good for both or for neither. */
static bool names_host(X509 *certificate, const char *host)
{
    return certificate && (X509_check_host(certificate, host, 0, 0, NULL) == 1 ||
                           X509_check_ip_asc(certificate, host, 0) == 1);
}

/* Runs between the handshake and the login, in place of the library's check. OpenSSL has judged the chain
 * and the dates by then. */
static int refuses_certificate(TlsSession *session, unsigned wanted G_GNUC_UNUSED)
{
    X509 *certificate = SSL_get_peer_certificate(session->ssl);
    login.verify_result = SSL_get_verify_result(session->ssl);
    if (login.verify_result == X509_V_OK && !names_host(certificate, login.host))
        login.verify_result = X509_V_ERR_HOSTNAME_MISMATCH;
    X509_free(certificate);
    return login.verify_result != X509_V_OK;
}

/* It can also be built on GnuTLS or on another OpenSSL, whose sessions ours cannot read. */
static bool shares_openssl(MYSQL *mysql)
{
    const char *theirs = NULL;
    mariadb_get_infov(mysql, MARIADB_TLS_LIBRARY, (void *)&theirs);
    return theirs && *theirs && g_str_has_prefix(OpenSSL_version(OPENSSL_VERSION), theirs);
}

/* False if nothing would check the name. */
static bool arrange_name_check(MysqlConnection *link)
{
    if (mysql_get_client_version() < CALLBACK_SINCE)
        return true;
    if (!shares_openssl(link->mysql))
        return !login_on_loopback(&link->endpoint);
    return mysql_optionsv(link->mysql, (enum mysql_option)OPTION_CALLBACK, refuses_certificate) == 0;
}

bool login_connect(MysqlConnection *link, Finding **why)
{
    const Endpoint *endpoint = &link->endpoint;
    TlsMode tls = target_tls_mode(endpoint);
    mysql_options(link->mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){ tls != TLS_OFF });
    mysql_options(link->mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){ tls == TLS_VERIFY });
    if (tls == TLS_VERIFY && !arrange_name_check(link))
        return fail(why, target_name_unchecked(endpoint));
    /* The greeting comes before TLS, so it must not choose the plugin: one of them prints what it is sent. */
    if (tls != TLS_OFF)
        mysql_options(link->mysql, MYSQL_DEFAULT_AUTH, "mysql_native_password");
    /* The plugins left out would send the password as it is. */
    if (tls == TLS_OFF && !endpoint->socket)
        mysql_options(link->mysql, MARIADB_OPT_RESTRICTED_AUTH,
                      "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec");

    g_autoptr(GByteArray) greeting = g_byte_array_new();
    login = (struct Login){ .host = endpoint->host,
                            .greeting = tls != TLS_OFF ? greeting : NULL,
                            .key_forbidden = tls == TLS_OFF && !login_may_fetch_key(endpoint) };
    bool connected = login_real_connect(link);
    struct Login seen = login;
    login = (struct Login){ 0 };
    if (seen.key_requested)
        return fail(why, target_failure(FINDING_TARGET_PUBLIC_KEY_NEEDED));
    if (seen.lacks_tls)
        return fail(why, target_failure(FINDING_TARGET_TLS_UNAVAILABLE));
    if (seen.verify_result != X509_V_OK)
        return fail(why, target_bad_certificate(X509_verify_cert_error_string(seen.verify_result)));
    return connected;
}

int login_socket(MYSQL *mysql)
{
    return mysql_get_socket(mysql);
}
#endif
