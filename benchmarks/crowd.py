"""Many keypoint rooms on one server, each with a camera at 30 Hz and a viewer.

    python benchmarks/crowd.py --rooms 100 --seconds 20
    python benchmarks/crowd.py --rooms 30 --seconds 1200 --churn

With --churn it is a soak: other clients keep joining, vanishing without a goodbye, and not reading.
"""

import argparse
import asyncio
import gc
import itertools
import random
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

import msgpack
import numpy as np
import psutil
import uvicorn
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from live import Server, serving
from posewire.files.keypoints import read_keypoints
from posewire.service.demo import CLIP

RATE = 30
_WARM_UP_S = 3
_CLIP = read_keypoints(CLIP)
_FRAMES = [rows.astype("<f4").tobytes() for rows in _CLIP.keypoints]
_HELLO = msgpack.packb(
    {"type": "hello", "version": 1, "layout": _CLIP.layout} | dict(zip(("width", "height"), _CLIP.size, strict=True))
)


@dataclass
class Tally:
    since: float = field(default_factory=time.perf_counter)
    sent: int = 0
    ages: list[float] = field(default_factory=list)


class Crowd:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._tally = Tally()

    async def run(self, rooms: int, seconds: float, reports: int, churn: bool) -> None:
        async with AsyncExitStack() as stack:
            jobs = [self._churn()] if churn else []
            for number in range(rooms):
                viewer, camera = [await self._join(f"r{number}", role) for role in ("viewer", "camera")]
                stack.callback(viewer.transport.abort)
                stack.callback(camera.transport.abort)
                jobs += [self._watch(viewer), _drain(camera), self._film(camera, number / rooms / RATE, True)]
            tasks = [asyncio.create_task(job) for job in jobs]
            gc.freeze()
            await asyncio.sleep(_WARM_UP_S)
            for _ in range(reports):
                self._tally = Tally()
                cpu_before_s = self._server.cpu_s
                await asyncio.sleep(seconds / reports)
                self._report(rooms, self._server.cpu_s - cpu_before_s)
            for task in tasks:
                task.cancel()

    def _report(self, rooms: int, cpu_s: float) -> None:
        tally = self._tally
        seconds = time.perf_counter() - self._tally.since
        median, p99 = 1000 * np.percentile(tally.ages, (50, 99))
        print(
            f"{rooms} keypoint rooms at {tally.sent / seconds / rooms:.1f} Hz: "
            f"{len(tally.ages) / tally.sent:.1%} delivered; "
            f"age median {median:.1f}, p99 {p99:.1f} ms; server at {cpu_s / seconds:.0%} of a core, "
            f"{self._server.process.memory_info().rss / 1e6:.0f} MB",
            flush=True,
        )

    async def _join(self, room: str, role: str) -> ClientConnection:
        url = f"{self._server.url.replace('http', 'ws')}/ws/{room}/{role}"
        socket = await connect(url, compression=None, proxy=None, ping_interval=None)
        await socket.send(_HELLO)
        return socket

    async def _film(
        self, camera: ClientConnection, phase_s: float, is_counted: bool, frames: int | None = None
    ) -> None:
        start = time.perf_counter() + phase_s
        first = random.randrange(len(_FRAMES))
        for seq in itertools.islice(itertools.count(), frames):
            await asyncio.sleep(start + seq / RATE - time.perf_counter())
            points = _FRAMES[(first + seq) % len(_FRAMES)]
            await camera.send(
                msgpack.packb({"type": "keypoints", "seq": seq, "t": time.perf_counter(), "points": points})
            )
            self._tally.sent += is_counted

    async def _watch(self, viewer: ClientConnection) -> None:
        async for data in viewer:
            if (message := msgpack.unpackb(data))["type"] == "pose":
                self._tally.ages.append(time.perf_counter() - message["t"])

    async def _churn(self) -> None:
        async with asyncio.TaskGroup() as visitors:
            for number in itertools.count():
                visitors.create_task(self._visit(number))
                await asyncio.sleep(0.25)

    async def _visit(self, number: int) -> None:
        """A short-lived room, or now and then a long stay in a steady one; neither reads anything."""
        sockets = []
        with suppress(WebSocketException, OSError):
            if number % 10:
                sockets = [await self._join(f"visit{number}", role) for role in ("viewer", "camera")]
                await self._film(sockets[1], 0, False, random.randrange(1, 60))
            else:
                sockets = [await self._join("r0", "viewer")]
                await asyncio.sleep(random.uniform(1, 60))
        for socket in sockets:
            socket.transport.abort()


async def _drain(socket: ClientConnection) -> None:
    async for _ in socket:
        pass


def time_crowd(rooms: int, seconds: float, reports: int = 1, churn: bool = False) -> None:
    """The server has one core, and the clients the others, where the system allows that."""
    us = psutil.Process()
    cores = us.cpu_affinity() if hasattr(us, "cpu_affinity") else []
    with serving(cores[-1:]) as server, asyncio.Runner(loop_factory=uvicorn.Config("").get_loop_factory()) as runner:
        if len(cores) > 1:
            us.cpu_affinity(cores[:-1])
        runner.run(Crowd(server).run(rooms, seconds, reports, churn))
    if cores:
        us.cpu_affinity(cores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rooms", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--churn", action="store_true")
    arguments = parser.parse_args()
    time_crowd(arguments.rooms, arguments.seconds, 10 if arguments.churn else 1, arguments.churn)
