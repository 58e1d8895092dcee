"""A TCP relay on loopback that behaves like bad WiFi: it delays, jitters, and can fall silent without losing bytes."""

import asyncio
import random
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, loop, url, delay_s, jitter_s):
        self.target = urlsplit(url)
        self._delay_s, self._jitter_s, self._random = delay_s, jitter_s, random.Random(0)
        self._loop = loop
        self._quiet_until = 0.0
        self._is_refusing = False
        self._writers = set()
        self._deaf = set()
        self._server = asyncio.run_coroutine_threadsafe(asyncio.start_server(self._join, "127.0.0.1", 0), loop).result()
        self.url = f"{self.target.scheme}://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def outage(self, seconds):
        """Hold everything for this long, and then deliver it, as TCP does."""
        self._quiet_until = self._loop.time() + seconds

    def cut(self):
        """Reset every open connection, as a killed server does."""
        self._loop.call_soon_threadsafe(lambda: [writer.transport.abort() for writer in self._writers])

    def forget(self):
        """Swallow all that the open connections carry from now on, as a restarted router does. New ones work."""
        self._loop.call_soon_threadsafe(lambda: self._deaf.update(self._writers))

    def refuse(self, is_refusing):
        """Reset every connection, old or new, until told otherwise, as when the server is stopped or out of reach."""
        self._is_refusing = is_refusing
        if is_refusing:
            self.cut()

    async def _join(self, near_reader, near_writer):
        if self._is_refusing:
            near_writer.transport.abort()
            return
        with suppress(OSError, asyncio.CancelledError):
            self._writers.add(near_writer)
            far_reader, far_writer = await asyncio.open_connection(self.target.hostname, self.target.port)
            self._writers.add(far_writer)
            await asyncio.gather(self._carry(near_reader, far_writer), self._carry(far_reader, near_writer))
        near_writer.close()

    async def _carry(self, reader, writer):
        queue = asyncio.Queue()

        async def take():
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    queue.put_nowait(
                        (self._loop.time() + self._delay_s + self._random.uniform(0, self._jitter_s), data)
                    )
            queue.put_nowait(None)

        async def give():
            while parcel := await queue.get():
                while (wait := max(parcel[0], self._quiet_until) - self._loop.time()) > 0:
                    await asyncio.sleep(wait)
                if writer not in self._deaf and not writer.is_closing():
                    writer.write(parcel[1])
            if writer not in self._deaf:
                writer.close()

        await asyncio.gather(take(), give())

    async def close(self):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


@contextmanager
def relay_to(url, delay_s=0.0, jitter_s=0.0):
    """The delay and the jitter apply in each direction."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    relay = Relay(loop, url, delay_s, jitter_s)
    try:
        yield relay
    finally:
        asyncio.run_coroutine_threadsafe(relay.close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
