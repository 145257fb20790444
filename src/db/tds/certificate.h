/* Says why FreeTDS refused a certificate, which FreeTDS does not. Nothing is ever accepted on its word. */
#ifndef CTSYNC_DB_TDS_CERTIFICATE_H
#define CTSYNC_DB_TDS_CERTIFICATE_H
#include "common/finding.h"
#include "config/endpoint.h"

#include <gnutls/x509.h>

Finding *certificate_refusal(gnutls_x509_crt_t certificate, const Endpoint *endpoint);
#endif
