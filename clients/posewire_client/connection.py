"""One socket to a room, in either role."""

import re
import ssl
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from urllib.parse import quote

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import connect

from posewire_protocol import messages
from posewire_protocol.errors import ProtocolError, SetupError, UnknownTypeError

DEFAULT_URL = f"http://127.0.0.1:{messages.DEFAULT_PORT}"


def tls_context(certificate: Path | None) -> ssl.SSLContext:
    """TLS 1.2: websockets reads and writes on two threads, and with 1.3 a connection then hangs now and again."""
    context = ssl.create_default_context(cafile=certificate)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    return context


class Connection:
    """A context manager. An `error` from the server is raised as ProtocolError, and a lost server as SetupError.

    Over HTTPS, give the room's `token`, and the server's `certificate` unless the system already trusts it.
    """

    def __init__(
        self, url: str, room: str, role: str, hello: messages.Hello, token: str | None, certificate: Path | None
    ) -> None:
        base = re.sub("^http", "ws", url) if "://" in url else f"ws://{url}"
        self._url = url
        self._exit = ExitStack()
        address = f"{base.rstrip('/')}/ws/{quote(room, safe='')}/{role}"
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        try:
            tls = tls_context(certificate) if base.startswith("wss") else None
            # No proxy: one named in the environment for the web would be handed the camera's frames.
            self._socket = self._exit.enter_context(
                connect(address, ssl=tls, additional_headers=headers, compression=None, proxy=None, max_queue=None)
            )
        except InvalidStatus as error:
            advice = (
                "a token comes from `posewire pair --token`"
                if error.response.status_code in (401, 403)
                else "is it Posewire?"
            )
            raise SetupError(f"{url} refused us with status {error.response.status_code}; {advice}") from None
        except ssl.SSLCertVerificationError:
            raise SetupError(f"{url} is not trusted; give the certificate.crt from its state folder") from None
        except (OSError, ValueError, WebSocketException) as error:
            raise SetupError(f"cannot connect to {url} ({error}); is `posewire serve` running there?") from None
        self._send(hello)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._exit.close()

    def _send(self, message: messages.Message) -> None:
        try:
            self._socket.send(messages.encode(message))
        except ConnectionClosed:
            while True:  # raises the server's reason, if it gave one
                self._receive(None)

    def _receive(self, timeout: float | None) -> messages.Message | None:
        """The next message of a type that we know, or None if none came in time."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            remaining_s = None if deadline is None else max(deadline - time.monotonic(), 0)
            try:
                message = messages.decode(self._socket.recv(remaining_s))
            except UnknownTypeError:  # a later server may have more types
                continue
            except TimeoutError:
                return None
            except ConnectionClosed as error:
                raise SetupError(f"the server at {self._url} closed the connection ({error})") from None
            if isinstance(message, messages.Error):
                raise ProtocolError(message.code, message.message)
            return message
