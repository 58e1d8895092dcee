"""Windows' event loop, simulated: CPython's own proactor loop, over a stand-in for the I/O completion port."""

import asyncio
import errno
import socket
import sys
import time
from asyncio.proactor_events import BaseProactorEventLoop
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from posewire.service import event_loop


class CompletionPort:
    """Polls its operations. The first connection is reset before `AcceptEx` completes, which gives WinError 64."""

    def __init__(self):
        self.pending = []
        self.has_reset = False

    def set_loop(self, loop):
        self.loop = loop

    def accept(self, listener):
        def finish():
            connection, address = listener.accept()
            if not self.has_reset:
                self.has_reset = True
                connection.close()
                raise OSError(errno.EINVAL, "The specified network name is no longer available")
            connection.setblocking(False)
            return connection, address

        return self.start(finish)

    def recv_into(self, connection, buffer):
        return self.start(lambda: connection.recv_into(buffer))

    def send(self, connection, data):
        return self.start(lambda: connection.send(data))

    def start(self, operation):
        future = self.loop.create_future()
        self.pending.append((future, operation))
        return future

    def select(self, timeout):
        time.sleep(0.001)
        self.pending = [(future, operation) for future, operation in self.pending if not future.done()]
        for future, operation in self.pending:
            try:
                future.set_result(operation())
            except BlockingIOError:
                pass
            except OSError as error:
                future.set_exception(error)
        return []

    def _stop_serving(self, listener):
        pass

    def close(self):
        pass


async def greetings_of_two_clients():
    """What a client that is reset and the next one are told: None if the listener has gone."""

    async def greet(_, writer):
        writer.write(b"hello")
        await writer.drain()
        writer.close()

    def visit(address):
        try:
            with socket.create_connection(address, timeout=60) as client:
                return client.recv(5)
        except ConnectionError:
            return None

    server = await asyncio.start_server(greet, "127.0.0.1", 0)
    listener = server.sockets[0]
    address = listener.getsockname()
    first = await asyncio.to_thread(visit, address)
    second = await asyncio.to_thread(visit, address)
    if listener.fileno() != -1:
        server.close()
    return first, second


def run_on(loop_factory):
    def run():
        with asyncio.Runner(loop_factory=loop_factory) as runner:
            return runner.run(greetings_of_two_clients())

    with ThreadPoolExecutor(1) as thread:  # Playwright may have a loop running on this one
        return thread.submit(run).result()


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in takes the place of Windows' own classes")
def test_a_connection_reset_while_it_is_accepted_leaves_the_listener_open(monkeypatch):
    assert run_on(lambda: BaseProactorEventLoop(CompletionPort())) == (b"", None), "CPython no longer has the fault"

    monkeypatch.setattr(event_loop, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(asyncio, "IocpProactor", CompletionPort, raising=False)
    monkeypatch.setattr(asyncio, "ProactorEventLoop", BaseProactorEventLoop, raising=False)
    assert run_on(event_loop.new_event_loop) == (b"", b"hello")
