"""A server's TLS certificate. Invitations pin its authority, so that it can be renewed."""

import ipaddress
import ssl
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from pripro_common.errors import InputError

CERTIFICATE_DAYS, AUTHORITY_DAYS = 397, 3650
_PEM = serialization.Encoding.PEM


class Identity(NamedTuple):
    """Both in PEM form."""

    certificate: bytes
    key: bytes

    @property
    def expires(self) -> datetime:
        return x509.load_pem_x509_certificate(self.certificate).not_valid_after_utc

    def check(self, authority: str, host: str) -> None:
        """By a handshake in memory, such as a device would make."""
        server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        try:
            with tempfile.TemporaryDirectory() as folder:  # ssl reads keys only from files.
                (path := Path(folder, "tls.pem")).write_bytes(self.key + b"\n" + self.certificate)
                server.load_cert_chain(path, password=b"")
            client.load_verify_locations(cadata=authority)
            ends = client.wrap_bio(down, up, server_hostname=host.strip("[]")), server.wrap_bio(up, down, True)
            for end in ends * 3:
                with suppress(ssl.SSLWantReadError):
                    end.do_handshake()
        except ssl.SSLCertVerificationError as error:
            raise InputError(f"devices would refuse this certificate for {host}: {error.verify_message}") from None
        except (ssl.SSLError, TypeError):
            raise InputError("the certificate, its own key and the authority must be PEM, with no password") from None


def new_authority() -> Identity:
    return _issued("PriPro authority", None, AUTHORITY_DAYS, [x509.BasicConstraints(ca=True, path_length=0)])


def new_certificate(authority: Identity, host: str) -> Identity:
    try:
        name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        name = x509.DNSName(host)
    uses = [x509.SubjectAlternativeName([name]), x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])]
    return _issued("PriPro server", authority, CERTIFICATE_DAYS, uses)


def _issued(title: str, issuer: Identity | None, days: int, extensions: list[x509.ExtensionType]) -> Identity:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, title)])
    builder = x509.CertificateBuilder(
        x509.load_pem_x509_certificate(issuer.certificate).subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(days=30),  # So that a device whose clock is slow can still be told so.
        now + timedelta(days=days),
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    signer = serialization.load_pem_private_key(issuer.key, None) if issuer else key
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Identity(builder.sign(signer, hashes.SHA256()).public_bytes(_PEM), secret)
