"""What camera and viewer sockets have in common: the hello, messages in, and status and errors out."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect, status

from posewire.service import metrics
from posewire.service.access.guard import caller_of
from posewire_protocol import messages
from posewire_protocol.errors import ProtocolError

_HELLO_WITHIN_S = 10
_GOODBYE_WITHIN_S = 2  # a client that does not read cannot keep its socket by that
_STATUS_CHECK_S = 0.25
_DOWNLOAD_STATUS_S = 1.0  # no poses come during a download, so repeating the status shows that the link is alive

# A token bucket. The burst lets a client send a whole file without waiting.
_MESSAGES_PER_S = 2_000
_BURST_MESSAGES = 20_000


class ClientSocket:
    """A `Client` at the other end of a WebSocket."""

    def __init__(self, socket: WebSocket) -> None:
        self.device = caller_of(socket).device
        self.name = self.device.name if self.device else "This computer"
        self.received_at = time.perf_counter()
        self._socket = socket
        self._allowance = float(_BURST_MESSAGES)
        self._dismissed: asyncio.Future[ProtocolError] = asyncio.get_running_loop().create_future()

    @property
    def is_dismissed(self) -> bool:
        return self._dismissed.done()

    async def send(self, data: bytes) -> None:
        try:
            await self._socket.send({"type": "websocket.send", "bytes": data})
        except RuntimeError:  # how Starlette and uvicorn say that the socket has closed meanwhile
            raise WebSocketDisconnect from None

    async def refuse(self, code: str, cause: Exception | str, seq: int | None = None) -> None:
        await self.send(error_message(code, cause, seq))

    async def send_statuses(self, current_status: Callable[[], messages.Status]) -> None:
        """Send the status now, and whenever it changes. Runs until it is cancelled."""
        while True:
            sent = current_status()
            sent_at = time.perf_counter()
            await self.send(messages.encode(sent))
            while current_status() == sent:
                if sent.downloading and time.perf_counter() - sent_at >= _DOWNLOAD_STATUS_S:
                    break
                await asyncio.sleep(_STATUS_CHECK_S)

    def dismiss(self, code: str, reason: str) -> None:
        """Close the socket with this error."""
        if not self.is_dismissed:
            self._dismissed.set_result(ProtocolError(code, reason))

    async def run(self, *jobs: Coroutine[Any, Any, None]) -> None:
        """Run the jobs until one ends or the socket is dismissed, and raise the cause."""
        tasks = [asyncio.create_task(job) for job in jobs]
        waited_for: list[asyncio.Future[Any]] = [*tasks, self._dismissed]
        try:
            done, _ = await asyncio.wait(waited_for, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        causes = [future.exception() or future.result() for future in done]  # asyncio logs any that is left unread
        for cause in causes:
            if cause:
                raise cause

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
                message = messages.decode(data)
            except ProtocolError as error:
                await self.refuse(error.code, error)
                continue
            if message.type in types:
                return message
            listed = " and ".join(filter(None, [", ".join(types[:-1]), types[-1]]))
            await self.refuse("unexpected", f"this socket takes {listed} now, not {message.type}")

    async def _next(self) -> bytes | str:
        event = await self._socket.receive()
        if event["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        now = time.perf_counter()
        refilled = self._allowance + (now - self.received_at) * _MESSAGES_PER_S
        self._allowance = min(refilled, _BURST_MESSAGES) - 1
        self.received_at = now
        if self._allowance < 0:
            raise ProtocolError("too_fast", f"a socket may send {_MESSAGES_PER_S} messages a second; slow down")
        return event["text"] if event.get("bytes") is None else event["bytes"]

    async def close(self, error: ProtocolError, close_code: int) -> None:
        with suppress(TimeoutError, RuntimeError, WebSocketDisconnect):
            async with asyncio.timeout(_GOODBYE_WITHIN_S):
                await self.refuse(error.code, error)
                await self._socket.close(close_code, error.code)


def error_message(code: str, cause: Exception | str, seq: int | None = None) -> bytes:
    metrics.ERRORS.labels(code).inc()
    return messages.encode(messages.Error(code=code, message=str(cause), seq=seq))


@asynccontextmanager
async def accepted(socket: WebSocket) -> AsyncIterator[ClientSocket]:
    """Accept a socket. An error that leaves the block is reported to the client, and closes it."""
    client = ClientSocket(socket)
    try:
        await socket.accept()
        yield client
    except WebSocketDisconnect:
        pass
    except ProtocolError as error:
        await client.close(error, status.WS_1008_POLICY_VIOLATION)
    except Exception:
        fault = ProtocolError("server_fault", "the server failed, and its log says why; connect again")
        await client.close(fault, status.WS_1011_INTERNAL_ERROR)
        raise
