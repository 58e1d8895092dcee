"""The HTTPS certificate, made to Apple's rules: RSA 2048, SHA-256, names in subjectAltName, and under 398 days.

It is signed by an authority whose key is thrown away at once. So a phone that installs the authority trusts this one
certificate, and nobody can ever make it trust another.
"""

import ipaddress
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

from posewire.service.state import locked, write_private

CHAIN_FILE, AUTHORITY_FILE = "server.pem", "certificate.crt"  # the first holds the key too
_LIFETIME, _RENEW_WITHIN = timedelta(days=396), timedelta(days=30)
_MOST_NAMES = 48
_USAGES = "digital_signature content_commitment key_encipherment data_encipherment key_agreement key_cert_sign crl_sign"


def ensure_certificate(state_dir: Path, names: Sequence[str], now: datetime | None = None) -> Path:
    """The file of a certificate for these names. A stored one is kept if it can be: a new one brings back warnings."""
    path, now, known = state_dir / CHAIN_FILE, now or datetime.now(UTC), []
    with locked(state_dir):
        with suppress(FileNotFoundError, ValueError):
            stored = x509.load_pem_x509_certificate(path.read_bytes())
            known = [str(n.value) for n in stored.extensions.get_extension_for_class(x509.SubjectAlternativeName).value]
            is_current = stored.not_valid_before_utc <= now < stored.not_valid_after_utc - _RENEW_WITHIN
            if is_current and set(names[:_MOST_NAMES]) <= set(known) and (state_dir / AUTHORITY_FILE).exists():
                return path
        authority, chain = _make(list(dict.fromkeys([*names, *known]))[:_MOST_NAMES], now)
        write_private(state_dir / AUTHORITY_FILE, authority)
        write_private(path, chain)
    return path


def _make(names: list[str], now: datetime) -> tuple[bytes, bytes]:
    signer, key = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    issuer = _named(f"Posewire {now:%Y-%m-%d %H:%M:%S}")

    def sign(subject: x509.Name, holder: rsa.RSAPrivateKey, uses: str, *more: x509.ExtensionType) -> bytes:
        start, public = now - timedelta(days=1), holder.public_key()  # a phone's clock may be behind
        builder = x509.CertificateBuilder(issuer, subject, public, x509.random_serial_number(), start, now + _LIFETIME)
        usage = {use: use in uses.split() for use in _USAGES.split()}
        builder = builder.add_extension(x509.BasicConstraints(holder is signer, None), critical=True)
        builder = builder.add_extension(x509.KeyUsage(**usage, encipher_only=False, decipher_only=False), critical=True)
        signed_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
        for extension in (x509.SubjectKeyIdentifier.from_public_key(public), signed_by, *more):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM)

    authority = sign(issuer, signer, "key_cert_sign crl_sign")
    for_servers = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    alternatives = x509.SubjectAlternativeName(map(_general_name, names))
    own = sign(_named("Posewire"), key, "digital_signature key_encipherment", for_servers, alternatives)
    return authority, own + authority + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
