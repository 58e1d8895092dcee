"""Run the app on its listeners: plain HTTP for the owner, and HTTPS for phones and headsets."""

import asyncio
import gc
import logging
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import InvalidState

from posewire.service.access.addresses import Addresses, is_loopback
from posewire.service.access.certificate import ensure_certificate
from posewire.service.access.guard import Guard
from posewire.service.access.tokens import Tokens
from posewire_protocol import messages
from posewire_protocol.errors import SetupError

_LOOK_AROUND_S = 20


def listen(host: str, port: int, advice: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise SetupError(f"cannot listen on {host}:{port} ({cause}); {advice}") from None
    # Accepted sockets inherit both. Left alone, the kernel would queue minutes of stale poses for a stalled viewer.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**16)
    return listener


class _Sockets(WebSocketsSansIOProtocol):
    def shutdown(self) -> None:
        """uvicorn's own fails on a socket that its peer has just closed, and then closes none of the others."""
        try:
            super().shutdown()
        except InvalidState:
            self.transport.close()


class _Server(uvicorn.Server):
    def __init__(self, guard: ASGIApp, listener: socket.socket, certificate: Path | None = None) -> None:
        config = uvicorn.Config(
            guard,
            interface="asgi3",
            lifespan="off",
            log_level="error",  # warnings would let any stranger fill the log
            proxy_headers=False,
            server_header=False,
            ssl_certfile=certificate,
            ws=_Sockets,
            ws_max_size=messages.MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=10,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self.listener = listener

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `Listeners` stops them all together


class Listeners:
    def __init__(self, app: FastAPI, tokens: Tokens, addresses: Addresses, state_dir: Path) -> None:
        self._app, self._tokens, self._addresses, self._state_dir = app, tokens, addresses, state_dir
        self._servers: list[_Server] = []
        self._chain = b""

    def add_plain(self, listener: socket.socket, is_private: bool) -> Guard:
        is_local = is_loopback(listener.getsockname()[0])
        guard = Guard(self._app, self._tokens, is_local or is_private, is_loopback if is_local else self._is_our_host)
        self._servers.append(_Server(guard, listener))
        return guard

    def add_secure(self, listener: socket.socket) -> None:
        certificate = ensure_certificate(self._state_dir, self._addresses.certified)
        self._servers.append(_Server(Guard(self._app, self._tokens, False, self._is_our_host), listener, certificate))

    def add_proxied(self, listener: socket.socket) -> None:
        """A replica's listener for phones and headsets, whose HTTPS has ended at the proxy."""
        guard = Guard(self._app, self._tokens, False, self._is_our_host)

        async def as_https(scope: Scope, receive: Receive, send: Send) -> None:
            await guard({**scope} | {"scheme": "wss" if scope["type"] == "websocket" else "https"}, receive, send)

        self._servers.append(_Server(as_https, listener))

    def run(self) -> None:
        """Until SIGINT or SIGTERM, which close the sockets with 1012 and finish the recordings."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        gc.freeze()  # a full collection would otherwise walk every module, and hold all rooms up meanwhile
        with asyncio.Runner(loop_factory=self._servers[0].config.get_loop_factory()) as runner:
            runner.run(self._serve())

    def _is_our_host(self, host: str) -> bool:
        return host in self._addresses.accepted or is_loopback(host)

    def _stop(self, *_: object) -> None:
        for server in self._servers:
            server.force_exit, server.should_exit = server.should_exit, True

    async def _serve(self) -> None:
        async with self._app.router.lifespan_context(self._app):
            watching = asyncio.create_task(self._keep_certified())
            await asyncio.gather(*(server.serve([server.listener]) for server in self._servers))
            watching.cancel()

    async def _keep_certified(self) -> None:
        """Renew the certificate before it expires, and when the computer gets another address."""
        while True:
            await asyncio.sleep(_LOOK_AROUND_S)
            try:
                await asyncio.to_thread(self._addresses.refresh)
                for context in filter(None, (server.config.ssl for server in self._servers)):
                    path = await asyncio.to_thread(ensure_certificate, self._state_dir, self._addresses.certified)
                    if (chain := path.read_bytes()) != self._chain:
                        context.load_cert_chain(path)
                        self._chain = chain
            except OSError as error:
                logging.getLogger("posewire").error("The certificate could not be renewed: %s", error)
