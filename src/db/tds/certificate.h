/* Says why FreeTDS refused a certificate, which FreeTDS does not. Nothing is ever accepted on its word. */
#ifndef CTSYNC_DB_TDS_CERTIFICATE_H
#define CTSYNC_DB_TDS_CERTIFICATE_H
#include "common/finding.h"
#include "config/config.h"

Finding *certificate_refusal(GBytes *der, const Endpoint *endpoint);
#endif
