"""The HTTPS certificate, made to Apple's rules: RSA 2048, SHA-256, names in subjectAltName, and under 398 days.

It is signed by an authority whose key is thrown away at once. So a phone that installs the authority trusts this one
certificate, and nobody can ever make it trust another.
"""

import ipaddress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

from posewire.service.access.addresses import Addresses
from posewire.service.state import locked, write_private

CHAIN_FILE = "server.pem"  # the server's certificate, the authority's, and the server's key
AUTHORITY_FILE = "certificate.crt"  # a copy of the authority's, which is no secret
_LIFETIME = timedelta(days=396)
_RENEW_WITHIN = timedelta(days=30)
_BACKDATE = timedelta(days=1)  # a phone's clock may be behind
_MOST_NAMES = 48  # those of earlier networks are kept, up to this many
_RSA_EXPONENT = 65537
_RSA_BITS = 2048


@dataclass(frozen=True)
class _Chain:
    server: x509.Certificate
    authority: x509.Certificate

    @property
    def names(self) -> list[str]:
        alternatives = self.server.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return [str(name.value) for name in alternatives]

    def is_current(self, now: datetime) -> bool:
        return self.server.not_valid_before_utc <= now < self.server.not_valid_after_utc - _RENEW_WITHIN


def ensure_certificate(state_dir: Path, addresses: Addresses, now: datetime | None = None) -> Path:
    """The file of a certificate for these addresses. A stored one is kept if it can be."""
    now = now or datetime.now(UTC)
    chain_file = state_dir / CHAIN_FILE
    with locked(state_dir):
        chain = _read_chain(chain_file)
        if chain is None or not chain.is_current(now) or not addresses.are_covered_by(chain.names):
            earlier_names = chain.names if chain else []
            names = list(dict.fromkeys([*addresses.certificate_names, *earlier_names]))
            chain = _write_new_chain(chain_file, names[:_MOST_NAMES], now)

        # Checked every time, in case a full disk or a crash came between the two files.
        authority_file = state_dir / AUTHORITY_FILE
        authority = chain.authority.public_bytes(Encoding.PEM)
        if not authority_file.exists() or authority_file.read_bytes() != authority:
            write_private(authority_file, authority)
    return chain_file


def _read_chain(path: Path) -> _Chain | None:
    """None if it is missing or damaged."""
    try:
        server, authority = x509.load_pem_x509_certificates(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return _Chain(server, authority)


def _write_new_chain(path: Path, names: list[str], now: datetime) -> _Chain:
    authority_key = rsa.generate_private_key(_RSA_EXPONENT, _RSA_BITS)
    server_key = rsa.generate_private_key(_RSA_EXPONENT, _RSA_BITS)
    authority_name = _common_name(f"Posewire {now:%Y-%m-%d %H:%M:%S}")

    def certificate_for(subject: x509.Name, key: rsa.RSAPrivateKey, is_authority: bool) -> x509.CertificateBuilder:
        return (
            x509.CertificateBuilder()
            .issuer_name(authority_name)
            .subject_name(subject)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _BACKDATE)
            .not_valid_after(now + _LIFETIME)
            .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
            .add_extension(_key_usage(is_authority), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), critical=False
            )
        )

    authority = certificate_for(authority_name, authority_key, is_authority=True).sign(authority_key, hashes.SHA256())
    server = (
        certificate_for(_common_name("Posewire"), server_key, is_authority=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName(map(_alternative_name, names)), critical=False)
        .sign(authority_key, hashes.SHA256())
    )
    key_pem = server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    write_private(path, server.public_bytes(Encoding.PEM) + authority.public_bytes(Encoding.PEM) + key_pem)
    return _Chain(server, authority)


def _key_usage(is_authority: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        digital_signature=not is_authority,
        key_encipherment=not is_authority,
        content_commitment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _common_name(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def _alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
