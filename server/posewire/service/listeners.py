"""Run the app on its listeners: plain HTTP for the owner, and HTTPS for phones and headsets."""

import asyncio
import gc
import logging
import os
import signal
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import InvalidState

from posewire.service.access.addresses import Addresses, is_loopback
from posewire.service.access.guard import Guard
from posewire.service.access.tls import ServerTls
from posewire.service.access.tokens import Tokens
from posewire.service.event_loop import new_event_loop
from posewire_protocol import messages
from posewire_protocol.errors import SetupError

_BACKLOG = 1024  # connections; a dead replica's devices all arrive at once
_SEND_BUFFER_BYTES = 2**16  # left alone, the kernel would queue minutes of stale poses for a stalled viewer
_PING_EVERY_S = 10
_SHUTDOWN_TIMEOUT_S = 2  # for requests that are under way
_REFRESH_EVERY_S = 20  # the computer's addresses, and the certificate
_RETRY_EVERY_S = 2  # the same, while the certificate cannot be stored


def listen(host: str, port: int, advice: str) -> socket.socket:
    """A listening socket. `advice` ends the error if there can be none."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise SetupError(f"cannot listen on {host}:{port} ({cause}); {advice}") from None
    # Accepted sockets inherit both.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
    return listener


class _WebSocketProtocol(WebSocketsSansIOProtocol):
    def shutdown(self) -> None:
        """uvicorn's own fails on a socket that its peer has just closed, and then closes none of the others."""
        try:
            super().shutdown()
        except InvalidState:
            self.transport.close()


class _Server(uvicorn.Server):
    def __init__(self, guard: ASGIApp, listener: socket.socket, tls_context: ssl.SSLContext | None = None) -> None:
        config = uvicorn.Config(
            guard,
            interface="asgi3",
            lifespan="off",
            log_level="error",  # warnings would let any stranger fill the log
            proxy_headers=False,
            server_header=False,
            ws=_WebSocketProtocol,
            ws_max_size=messages.MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=_PING_EVERY_S,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_S,
        )
        config.load()
        config.ssl = tls_context  # uvicorn would make its own only from a file, which may not be there yet
        super().__init__(config)
        self.listener = listener

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `Listeners` stops them all together


class Listeners:
    """The servers of one app, each behind a guard of its own."""

    def __init__(self, app: FastAPI, tokens: Tokens, addresses: Addresses, state_dir: Path) -> None:
        self._app = app
        self._tokens = tokens
        self._addresses = addresses
        self._state_dir = state_dir
        self._servers: list[_Server] = []
        self._tls: ServerTls | None = None

    def add_plain(self, listener: socket.socket, is_private: bool) -> Guard:
        """The owner's listener. Beyond loopback, it is trusted only if its network `is_private`."""
        if is_loopback(listener.getsockname()[0]):
            guard = Guard(self._app, self._tokens, is_trusted=True, is_our_host=is_loopback)
        else:
            guard = Guard(self._app, self._tokens, is_trusted=is_private, is_our_host=self._is_our_host)
        self._servers.append(_Server(guard, listener))
        return guard

    def add_secure(self, listener: socket.socket) -> None:
        """The HTTPS listener, for phones and headsets."""
        self._tls = ServerTls(self._state_dir, self._addresses)
        self._tls.renew()
        self._tls.load()
        self._servers.append(_Server(self._guard_for_devices(), listener, self._tls.context))

    def add_proxied(self, listener: socket.socket) -> None:
        """A replica's listener for phones and headsets, whose HTTPS has ended at the proxy."""
        guard = self._guard_for_devices()

        async def as_https(scope: Scope, receive: Receive, send: Send) -> None:
            scheme = "wss" if scope["type"] == "websocket" else "https"
            await guard({**scope, "scheme": scheme}, receive, send)

        self._servers.append(_Server(as_https, listener))

    def run(self) -> None:
        """Until SIGINT or SIGTERM, which close the sockets with 1012 and finish the recordings."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        gc.freeze()  # a full collection would otherwise walk every module, and hold all rooms up meanwhile
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            runner.run(self._serve())

    def _guard_for_devices(self) -> Guard:
        return Guard(self._app, self._tokens, is_trusted=False, is_our_host=self._is_our_host)

    def _is_our_host(self, host: str) -> bool:
        return host in self._addresses.accepted_hosts or is_loopback(host)

    def _stop(self, *_: object) -> None:
        for server in self._servers:
            server.force_exit = server.should_exit  # a second signal waits for nothing
            server.should_exit = True

    async def _serve(self) -> None:
        async with self._app.router.lifespan_context(self._app):
            refreshing = asyncio.create_task(self._keep_refreshing())
            await asyncio.gather(*(server.serve([server.listener]) for server in self._servers))
            refreshing.cancel()

    async def _keep_refreshing(self) -> None:
        """Follow the computer to other networks, and renew the certificate when it is due."""
        while True:
            await asyncio.sleep(_RETRY_EVERY_S if self._tls and self._tls.is_failing else _REFRESH_EVERY_S)
            try:
                await asyncio.to_thread(self._addresses.refresh)
                if self._tls:
                    await asyncio.to_thread(self._tls.renew)
                    self._tls.load()
            except OSError as error:
                logging.getLogger("posewire").error("The addresses or the certificate cannot be read: %s", error)
