"""The server's event loop: uvloop where it exists, and on Windows a proactor loop that keeps its listeners open."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from uvicorn.loops.auto import auto_loop_factory

_ACCEPT_AGAIN_AFTER_S = 0.01  # so that a lasting error, such as a lack of sockets, does not spin the loop


def new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        # The selector loop has no such fault, but on Windows it takes only 512 sockets, and runs no subprocess.
        class Proactor(asyncio.IocpProactor):
            def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
                return asyncio.ensure_future(_accept_until_success(super().accept, listener))

        return asyncio.ProactorEventLoop(Proactor())
    return auto_loop_factory()()


async def _accept_until_success(accept: Callable[[socket.socket], Awaitable[Any]], listener: socket.socket) -> Any:
    """The proactor loop closes a listener on any error of `accept`, even one connection's reset (CPython's 93821)."""
    while True:
        try:
            return await accept(listener)
        except OSError:
            if listener.fileno() == -1:  # it has been closed
                raise
        await asyncio.sleep(_ACCEPT_AGAIN_AFTER_S)
