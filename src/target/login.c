/* Logs in with either client library. They differ most in what they allow by default. */
#include "target/link.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LARGEST_PACKET = 1 << 30 };

static const char tls_versions[] = "TLSv1.2,TLSv1.3";

/* A socket never leaves this machine. */
static TlsMode tls_mode(const Endpoint *endpoint)
{
    return endpoint->socket ? TLS_OFF : endpoint->tls;
}

/* Whoever sits on the network could send a key of their own and read the password. Loopback has no such
 * place. */
static bool may_fetch_key(const Endpoint *endpoint)
{
    static const char *const loopback[] = { "localhost", "127.0.0.1", "::1", NULL };
    return endpoint->public_key_retrieval || endpoint->socket || g_strv_contains(loopback, endpoint->host);
}

static _Thread_local struct {
    bool forbidden, seen;
} key_request;

#ifdef MARIADB_PACKAGE_VERSION
/* Exported by Connector/C, but declared only in a header that needs its private ones. */
int ma_pvio_register_callback(my_bool add, void (*callback)(int mode, MYSQL *mysql, const unsigned char *data,
                                                            size_t length));

/* Unless it verifies the certificate, Connector/C logs in without TLS where the greeting offers none.
 * So the greeting is watched, and the link is cut before anything is sent. */
static _Thread_local struct {
    GByteArray *bytes; /* NULL when none is awaited */
    bool lacks_tls;
} greeting;

static void watch_greeting(int mode, MYSQL *mysql, const unsigned char *data, size_t length)
{
    enum { READING = 0, HEADER = 4, ERROR_PACKET = 255, VERSION_TO_CAPABILITIES = 14 };
    if (!greeting.bytes || mode != READING || (ssize_t)length <= 0)
        return;
    const GByteArray *seen = g_byte_array_append(greeting.bytes, data, length);
    if (seen->len <= HEADER ||
        seen->len < HEADER + (seen->data[0] | seen->data[1] << 8 | (guint)seen->data[2] << 16))
        return;
    const uint8_t *end = seen->data + seen->len,
                  *version_end = memchr(seen->data + HEADER, 0, seen->len - HEADER);
    bool offers_tls = version_end && end - version_end > VERSION_TO_CAPABILITIES + 1 &&
                      version_end[VERSION_TO_CAPABILITIES + 1] << 8 & CLIENT_SSL;
    greeting.lacks_tls = !offers_tls && seen->data[HEADER] != ERROR_PACKET;
    if (greeting.lacks_tls)
        shutdown(mysql_get_socket(mysql), SHUT_RDWR);
    greeting.bytes = NULL;
}

/* Connector/C also asks for the server's key whenever it wants one, and no option stops every release of it.
 * So the link is cut at the request, before the password can follow. */
static void watch_key_request(int mode, MYSQL *mysql, const unsigned char *data, size_t length)
{
    enum { WRITING = 1, ONE_BYTE_PACKET = 5, SHA256_REQUEST = 1, CACHING_SHA2_REQUEST = 2 };
    if (!key_request.forbidden || mode != WRITING || length != ONE_BYTE_PACKET ||
        (data[length - 1] != SHA256_REQUEST && data[length - 1] != CACHING_SHA2_REQUEST))
        return;
    key_request.seen = true;
    shutdown(mysql_get_socket(mysql), SHUT_RDWR);
}

void target_login_init(void)
{
    ma_pvio_register_callback(true, watch_greeting);
    ma_pvio_register_callback(true, watch_key_request);
}

static void set_security(MYSQL *mysql, const Endpoint *endpoint)
{
    TlsMode tls = tls_mode(endpoint);
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){ tls != TLS_OFF });
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){ tls == TLS_VERIFY });
    if (tls != TLS_OFF || endpoint->socket)
        return;
    /* The plugins left out would send the password as it is. */
    mysql_options(mysql, MARIADB_OPT_RESTRICTED_AUTH,
                  "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec");
}

static int socket_of(MYSQL *mysql)
{
    return mysql_get_socket(mysql);
}
#else
static _Thread_local struct {
    GByteArray *bytes;
    bool lacks_tls;
} greeting; /* Oracle's library judges it by itself */

void target_login_init(void)
{
}

static void set_security(MYSQL *mysql, const Endpoint *endpoint)
{
    static const unsigned modes[] = { [TLS_VERIFY] = SSL_MODE_VERIFY_IDENTITY,
                                      [TLS_TRUST] = SSL_MODE_REQUIRED,
                                      [TLS_OFF] = SSL_MODE_DISABLED };
    TlsMode tls = tls_mode(endpoint);
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &modes[tls]);
    if (tls == TLS_VERIFY && !endpoint->ca_file)
        mysql_options(mysql, MYSQL_OPT_SSL_CAPATH, "/etc/ssl/certs");
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &(bool){ may_fetch_key(endpoint) });
}

static int socket_of(MYSQL *mysql)
{
    return mysql->net.fd;
}
#endif

static void set_options(Target *target, const char *purpose)
{
    MYSQL *mysql = target->mysql;
    const Endpoint *endpoint = &target->endpoint;
    unsigned silence = endpoint_timeout(endpoint);
    mysql_options(mysql, MYSQL_OPT_PROTOCOL,
                  &(unsigned){ endpoint->socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP });
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){ MIN(silence, CONNECT_SECONDS) });
    mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &silence);
    mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &silence);
    mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &(unsigned long){ LARGEST_PACKET });
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "ctsync");
    mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "purpose", purpose);
    if (tls_mode(endpoint) != TLS_OFF)
        mysql_options(mysql, MYSQL_OPT_TLS_VERSION, tls_versions);
    if (tls_mode(endpoint) == TLS_VERIFY && endpoint->ca_file)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, endpoint->ca_file);
    set_security(mysql, endpoint);
    target_guard_files(target);
}

/* A slow statement has no timeout, so only this notices a server that has vanished meanwhile. */
static void probe_when_silent(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 30 }, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 5 }, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){ 6 }, sizeof(int));
}

static Finding *setup_failure(void)
{
    const char *said = g_strerror(errno);
    return finding_evidence(
        finding_new("target-setup-failed", _("This machine could not prepare a connection to the target.")),
        said);
}

bool target_login(Target *target, const char *purpose, Finding **why)
{
    const Endpoint *endpoint = &target->endpoint;
    bool needs_tls = tls_mode(endpoint) != TLS_OFF;
    if (tls_mode(endpoint) == TLS_VERIFY && endpoint->ca_file && access(endpoint->ca_file, R_OK) != 0)
        return fail(why, finding_new("target-ca-file-unreadable", _("The CA file %s cannot be read: %s."),
                                     endpoint->ca_file, g_strerror(errno)));
    target->mysql = mysql_init(NULL);
    if (!target->mysql)
        return fail(why, setup_failure());
    set_options(target, purpose);

    g_autoptr(GByteArray) bytes = g_byte_array_new();
    greeting.bytes = needs_tls ? bytes : NULL;
    greeting.lacks_tls = false;
    key_request.forbidden = !needs_tls && !may_fetch_key(endpoint);
    key_request.seen = false;
    target->last_used = g_get_monotonic_time();
    /* Nothing is left NULL or 0 that the library would then take from the environment. */
    bool connected = mysql_real_connect(
        target->mysql, endpoint->socket ? "localhost" : endpoint->host, endpoint->user ? endpoint->user : "",
        endpoint->password ? endpoint->password : "",
        endpoint->database && *endpoint->database ? endpoint->database : NULL,
        endpoint->port ? endpoint->port : TARGET_DEFAULT_PORT, endpoint->socket, CLIENT_REMEMBER_OPTIONS);
    greeting.bytes = NULL;
    key_request.forbidden = false;
    if (key_request.seen)
        return fail(why, target_key_needed());
    if (greeting.lacks_tls || (connected && needs_tls && !mysql_get_ssl_cipher(target->mysql)))
        return fail(why, target_without_tls());
    if (!connected)
        return fail(why, target_login_trouble(target));

    fcntl(socket_of(target->mysql), F_SETFD, FD_CLOEXEC);
    target->socket = fcntl(socket_of(target->mysql), F_DUPFD_CLOEXEC, 0);
    if (target->socket < 0)
        return fail(why, setup_failure());
    probe_when_silent(target->socket);
    return true;
}
