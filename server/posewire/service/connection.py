"""What camera and viewer sockets have in common: the hello, messages in, errors out."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect

from posewire.service import metrics
from posewire.service.access.guard import caller_of
from posewire_protocol import messages
from posewire_protocol.errors import ProtocolError

_HELLO_WITHIN_S = 10
_GOODBYE_WITHIN_S = 2
_POLICY_VIOLATION = 1008
_MESSAGES_PER_S, _BURST = 2_000, 20_000


class Connection:
    def __init__(self, socket: WebSocket) -> None:
        self._socket, self.device = socket, caller_of(socket).device
        self.name = self.device.name if self.device else "This computer"
        self.received = time.perf_counter()  # when the last message came
        self._allowance = float(_BURST)
        self._dismissed: asyncio.Future[ProtocolError] = asyncio.get_running_loop().create_future()

    async def send(self, data: bytes) -> None:
        try:
            await self._socket.send({"type": "websocket.send", "bytes": data})
        except RuntimeError:  # how Starlette and uvicorn say that the socket has closed meanwhile
            raise WebSocketDisconnect from None

    async def refuse(self, code: str, cause: Exception | str, seq: int | None = None) -> None:
        await self.send(error_message(code, cause, seq))

    def dismiss(self, code: str, reason: str) -> None:
        """Close the socket with this error."""
        if not self._dismissed.done():
            self._dismissed.set_result(ProtocolError(code, reason))

    async def run(self, *jobs: Coroutine[Any, Any, Any]) -> None:
        """Run the jobs until one ends or the socket is dismissed, and raise the cause."""
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            done, _ = await asyncio.wait([*tasks, self._dismissed], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        for error in [task.exception() or task.result() for task in done]:
            if error:
                raise error

    async def hello(self) -> messages.Hello:
        try:
            async with asyncio.timeout(_HELLO_WITHIN_S):
                message = messages.decode(await self._next())
        except TimeoutError:
            raise ProtocolError("no_hello", f"send a hello within {_HELLO_WITHIN_S} s of connecting") from None
        if not isinstance(message, messages.Hello):
            raise ProtocolError("no_hello", f"the first message must be a hello, not {message.type}")
        return message

    async def receive(self, *types: str) -> messages.Message:
        """The next message of one of these types. Every other is answered with an error."""
        while True:
            data = await self._next()
            try:
                if (message := messages.decode(data)).type in types:
                    return message
                await self.refuse("unexpected", f"this socket takes {' and '.join(types)} now, not {message.type}")
            except ProtocolError as error:
                await self.refuse(error.code, error)

    async def _next(self) -> bytes | str:
        event = await self._socket.receive()
        if event["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        before, self.received = self.received, time.perf_counter()
        self._allowance = min(self._allowance + (self.received - before) * _MESSAGES_PER_S, _BURST) - 1
        if self._allowance < 0:
            raise ProtocolError("too_fast", f"a socket may send {_MESSAGES_PER_S} messages a second; slow down")
        return event["text"] if event.get("bytes") is None else event["bytes"]


def error_message(code: str, cause: Exception | str, seq: int | None = None) -> bytes:
    metrics.ERRORS.labels(code).inc()
    return messages.encode(messages.Error(code=code, message=str(cause), seq=seq))


@asynccontextmanager
async def connect(socket: WebSocket) -> AsyncIterator[Connection]:
    """Accept a socket. A ProtocolError that leaves the block is reported, and closes it."""
    connection = Connection(socket)
    with suppress(WebSocketDisconnect):
        await socket.accept()
        try:
            yield connection
        except ProtocolError as error:
            with suppress(TimeoutError, RuntimeError):
                async with asyncio.timeout(_GOODBYE_WITHIN_S):
                    await connection.refuse(error.code, error)
                    await socket.close(_POLICY_VIOLATION, error.code)
