"""The lab's certificate authority, and server certificates both good and bad."""

import datetime
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

PEM = serialization.Encoding.PEM
CURRENT = (-2, 30)  # valid from and until, in days from now
LOOPBACK: list[x509.GeneralName] = [
    x509.DNSName("localhost"),
    *(x509.IPAddress(ipaddress.ip_address(address)) for address in ("127.0.0.1", "127.0.0.2", "::1")),
]


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


class _Authority:
    def __init__(self, name: str) -> None:
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.pem = self._sign(name, self._key, x509.BasicConstraints(ca=True, path_length=0), CURRENT)

    def _sign(
        self,
        subject: str,
        key: ec.EllipticCurvePrivateKey,
        extension: x509.ExtensionType,
        days: tuple[int, int],
    ) -> bytes:
        now = datetime.datetime.now(datetime.UTC)
        return (
            x509.CertificateBuilder()
            .subject_name(_name(subject))
            .issuer_name(_name(self._name))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now + datetime.timedelta(days=days[0]))
            .not_valid_after(now + datetime.timedelta(days=days[1]))
            .add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
            .sign(self._key, hashes.SHA256())
            .public_bytes(PEM)
        )

    def issue(self, path: Path, names: list[x509.GeneralName], days: tuple[int, int] = CURRENT) -> None:
        """A certificate for the authority's own name is self-signed."""
        key = self._key if names[0].value == self._name else ec.generate_private_key(ec.SECP256R1())
        path.touch(0o600)
        path.write_bytes(
            self._sign(names[0].value, key, x509.SubjectAlternativeName(names), days)
            + key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )


def create(folder: Path) -> None:
    """Writes folder/ca.pem, and a certificate with its key in each folder/certificates/NAME.pem."""
    issued = folder / "certificates"
    issued.mkdir(exist_ok=True)
    lab = _Authority("ctsync lab CA")
    (folder / "ca.pem").write_bytes(lab.pem)
    lab.issue(issued / "valid.pem", LOOPBACK)
    lab.issue(issued / "expired.pem", LOOPBACK, days=(-2, -1))
    lab.issue(issued / "not-yet-valid.pem", LOOPBACK, days=(1, 30))
    lab.issue(issued / "wrong-name.pem", [x509.DNSName("elsewhere.invalid")])
    _Authority("Unknown, Inc. CA").issue(issued / "unknown-ca.pem", LOOPBACK)
    _Authority("localhost").issue(issued / "self-signed.pem", LOOPBACK)
