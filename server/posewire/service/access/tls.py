"""Keep the HTTPS listener's TLS context supplied with a certificate."""

import logging
import ssl
from contextlib import suppress
from pathlib import Path

from posewire.service.access.addresses import Addresses
from posewire.service.access.certificate import CHAIN_FILE, ensure_certificate

_log = logging.getLogger("posewire")


class ServerTls:
    """A disk error stops nothing: the stored certificate serves on, and with none, handshakes fail until there is."""

    def __init__(self, state_dir: Path, addresses: Addresses) -> None:
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.is_failing = False  # whether the last `renew` met a disk error
        self._state_dir = state_dir
        self._addresses = addresses
        self._loaded_chain: bytes | None = None

    def renew(self) -> None:
        """Store a new certificate if one is due. That can take a second, so keep it off the event loop."""
        try:
            ensure_certificate(self._state_dir, self._addresses)
        except OSError as error:
            if not self.is_failing:
                _log.error(
                    "No certificate can be stored in %s (%s). Phones and headsets may not connect until it can.",
                    self._state_dir,
                    error.strerror,
                )
            self.is_failing = True
        else:
            self.is_failing = False

    def load(self) -> None:
        """Use the stored certificate for new connections."""
        path = self._state_dir / CHAIN_FILE
        with suppress(FileNotFoundError):  # `renew` has said why
            chain = path.read_bytes()
            if chain != self._loaded_chain:
                self.context.load_cert_chain(path)
                self._loaded_chain = chain
