"""What a listener answers to a client's wish for encryption."""

import ssl
import warnings
from enum import IntEnum, StrEnum
from pathlib import Path


class Encryption(IntEnum):
    LOGIN_ONLY = 0
    ON = 1
    NOT_SUPPORTED = 2
    REQUIRED = 3


class TlsMode(StrEnum):
    OPTIONAL = "optional"  # SQL Server's default: as much as the client asks for
    FULL = "full"  # Force Encryption
    LOGIN_ONLY = "login-only"  # whatever the client asks for
    NONE = "none"
    OLD = "tls1.0"  # as OPTIONAL, but speaks TLS 1.0 only

    def answer(self, wish: int) -> Encryption:
        wants_all = wish in (Encryption.ON, Encryption.REQUIRED)
        if self is TlsMode.FULL:
            return Encryption.ON if wants_all else Encryption.REQUIRED
        if self is TlsMode.NONE or wish == Encryption.NOT_SUPPORTED:
            return Encryption.NOT_SUPPORTED
        return Encryption.ON if wants_all and self is not TlsMode.LOGIN_ONLY else Encryption.LOGIN_ONLY

    def context(self, certificate: Path) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # TLS 1.3 exists only with TDS 8.
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.options |= ssl.OP_NO_TICKET
        if self is TlsMode.OLD:
            context.set_ciphers("DEFAULT:@SECLEVEL=0")
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
        context.load_cert_chain(certificate)
        return context
