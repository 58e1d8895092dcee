"""Kill one of two replicas behind the real proxy, and time how long its rooms are without poses."""

import importlib
import shutil
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from posewire.files.keypoints import read_keypoints
from posewire.service.demo import CLIP
from posewire_client import Camera, Viewer
from posewire_protocol.errors import PosewireError

_RETRY_S = 0.5  # about as long as the pages take


def time_failover() -> None:
    if not (haproxy := shutil.which("haproxy")):
        print("failover: needs haproxy on the PATH")
        return
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    running_stack = importlib.import_module("helpers.stack").running_stack
    clip = read_keypoints(CLIP)
    arrivals: dict[str, list[float]] = {f"room{number}": [] for number in range(8)}
    done = threading.Event()

    def be_in(room: str, url: str, token: str, certificate: Path) -> None:
        while not done.is_set():
            with (
                suppress(PosewireError, TimeoutError),
                Viewer(url, room, token=token, certificate=certificate) as viewer,
                Camera(url, room, layout=clip.layout, size=clip.size, token=token, certificate=certificate) as camera,
            ):
                while not done.wait(1 / 30):
                    camera.send_keypoints(clip.keypoints[0], time.perf_counter())
                    viewer.receive(1)
                    arrivals[room].append(time.perf_counter())
            done.wait(_RETRY_S)

    with tempfile.TemporaryDirectory() as state, running_stack(haproxy, Path(state)) as stack:
        for room in arrivals:
            arguments = (room, stack.proxy.lan_url, stack.proxy.pair(room), Path(state) / "certificate.crt")
            threading.Thread(target=be_in, args=arguments).start()
        homes = {room: stack.home_of(room) for room in arrivals}
        time.sleep(2)
        killed = time.perf_counter()
        stack.replicas[0].process.kill()
        time.sleep(5)
        done.set()
    gaps = {
        room: np.diff([killed, *(t for t in times if t > killed), killed + 5]).max() for room, times in arrivals.items()
    }
    moved, others = (max(gaps[room] for room in gaps if homes[room] == home) for home in (0, 1))
    print(f"failover: the killed replica's rooms wait up to {moved:.2f} s for a pose, and the others' {others:.2f} s")
