"""Time a real server from outside, with a camera and a viewer on loopback."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import psutil

from posewire_client import Camera, Viewer
from posewire_models.detector.store import cache_dir

POSEWIRE = [sys.executable, "-m", "posewire"]
WARM_UP = 15


class Server(NamedTuple):
    url: str
    process: psutil.Process

    @property
    def cpu_s(self) -> float:
        """Used so far, in the program and in the kernel."""
        times = self.process.cpu_times()
        return times.user + times.system


class Timing(NamedTuple):
    cpu_ms: float  # the whole server's, for each frame sent
    median_ms: float  # from sending a frame to the viewer having its pose
    p95_ms: float
    worst_ms: float
    poses_per_s: float

    def __str__(self) -> str:
        ages = f"median {self.median_ms:.1f}, p95 {self.p95_ms:.1f}, worst {self.worst_ms:.1f} ms"
        return f"{self.cpu_ms:.2f} ms CPU a frame; age {ages}; {self.poses_per_s:.0f} poses a second"


@contextmanager
def serving(cores: Sequence[int] = ()) -> Iterator[Server]:
    """With both listeners, on loopback. The certificate is kept from one run to the next, as a user's is."""
    listeners = ["--port", "0", "--lan-host", "127.0.0.1", "--lan-port", "0"]
    command = [*POSEWIRE, "serve", *listeners, "--state-dir", str(cache_dir() / "benchmark-state")]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            if cores:
                process.cpu_affinity(list(cores))
            yield Server(next(url for line in process.stderr for url in re.findall(r"http://\S+", line)), process)
        finally:
            process.terminate()


def time_stream(server: Server, camera: Camera, send: Callable[[int, float], int], count: int, rate: float) -> Timing:
    """Call `send(index, t)` on the camera `rate` times a second, and see how old each pose is on reaching a viewer."""
    for index in range(WARM_UP):
        send(index, time.perf_counter())
        camera.wait()
    ages: list[float] = []

    def watch(viewer: Viewer) -> None:
        with suppress(TimeoutError):
            while pose := viewer.receive(1):
                ages.append(1000 * (time.perf_counter() - pose.t))

    with Viewer(server.url) as viewer:
        viewing = threading.Thread(target=watch, args=(viewer,))
        viewing.start()
        cpu_before_s = server.cpu_s
        start = time.perf_counter()
        for index in range(count - WARM_UP):
            time.sleep(max(0, start + index / rate - time.perf_counter()))
            send(WARM_UP + index, time.perf_counter())
        camera.wait()
        cpu_s = server.cpu_s - cpu_before_s
        seconds = time.perf_counter() - start
        viewing.join()
    median, p95, worst = np.percentile(ages, (50, 95, 100))
    return Timing(1000 * cpu_s / (count - WARM_UP), median, p95, worst, len(ages) / seconds)
