/* Says why FreeTDS refused a certificate, which FreeTDS does not. Nothing is ever accepted on its word. */
#ifndef CTSYNC_SOURCE_CERTIFICATE_H
#define CTSYNC_SOURCE_CERTIFICATE_H
#include "config/config.h"
#include "model/finding.h"

Finding *certificate_refusal(GBytes *der, const Endpoint *endpoint);
#endif
