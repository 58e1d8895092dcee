"""Time Posewire through each of its interfaces, beside MediaPipe 0.10.21 on the same JPEG frames.

    python benchmarks/speed.py VIDEO [--only PART...]

VIDEO should show one whole person throughout, in portrait. MediaPipe is installed into an environment of its own the
first time, which needs Python 3.11 or 3.12. Run it on an otherwise idle computer.
"""

import argparse
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from crowd import time_crowd
from failover import time_failover
from http_calls import time_http
from live import POSEWIRE, Server, Timing, serving, time_stream
from posewire import Tracker
from posewire.files.keypoints import read_keypoints
from posewire.files.video import Video
from posewire.service.demo import CLIP
from posewire_client import Camera
from posewire_models.detector.store import cache_dir, detector_files
from posewire_models.runtime import open_session
from posewire_protocol.arrays import Array

FRAMES = 315
ROUNDS = 3


def peer_python() -> Path:
    home = cache_dir() / "mediapipe-0.10.21"
    python = home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(home, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "mediapipe==0.10.21"], check=True)
    return python


def pictures(video: Path, size: tuple[int, int]) -> list[Array]:
    """About 30 a second of it, played back and forth if it is short."""
    source = Video(video)
    chosen = itertools.islice(source, 0, None, max(1, round(source.nominal_rate / 30)))
    frames = [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for _, image in itertools.islice(chosen, FRAMES)]
    return list(itertools.islice(itertools.cycle(frames + frames[::-1]), FRAMES))


def jpegs(images: list[Array]) -> list[bytes]:
    return [cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes() for image in images]


def time_images(server: Server, frames: list[bytes], rate: float, count: int = FRAMES) -> Timing:
    with Camera(server.url) as camera:
        return time_stream(
            server, camera, lambda i, t: camera.send_image(frames[i * len(frames) // count], t), count, rate
        )


def beside_mediapipe(server: Server, frames: list[bytes], python: Path, name: str) -> None:
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for index, frame in enumerate(frames):
            (Path(folder) / f"{index:05}.jpg").write_bytes(frame)
        for _ in range(ROUNDS):
            command = [python, Path(__file__).with_name("peer_mediapipe.py"), Path(folder)]
            theirs = float(subprocess.check_output(command, stderr=subprocess.DEVNULL))
            ours = time_images(server, frames, 30)
            ratios.append(ours.cpu_ms / theirs)
            print(f"socket, {name} at 30 Hz: {ours}; MediaPipe {theirs:.2f} ms CPU")
    print(f"socket, {name}: CPU is {statistics.median(ratios):.2f} of MediaPipe's")


def time_start(video: Path) -> None:
    (frame,) = jpegs(pictures(video, (360, 640))[:1])
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        with serving() as server, Camera(server.url) as camera:
            camera.send_image(frame, 0)
            camera.wait()
            seconds.append(time.perf_counter() - start)
            for seq in range(1, 60):
                camera.send_image(frame, seq / 30)
                camera.wait()
            megabytes = server.process.memory_info().rss / 1e6
    print(f"start to first pose: {statistics.median(seconds):.2f} s; {megabytes:.0f} MB with one video room")


def time_sockets(video: Path) -> None:
    small = jpegs(pictures(video, (360, 640)))
    python = peer_python()
    clip = read_keypoints(CLIP)
    with serving() as server:
        beside_mediapipe(server, small, python, "360 x 640")
        print(f"socket, 360 x 640 at 600 Hz: {time_images(server, small, 600, 20 * FRAMES)}")
        beside_mediapipe(server, jpegs(pictures(video, (1080, 1920))), python, "1080 x 1920")
        rows = list(clip.keypoints)
        with Camera(server.url, layout=clip.layout, size=clip.size) as camera:
            timing = time_stream(server, camera, lambda i, t: camera.send_keypoints(rows[i % len(rows)], t), FRAMES, 30)
        print(f"socket, keypoints at 30 Hz: {timing}")


def _each_ms(call: Callable[[int], object], calls: range) -> float:
    start = time.perf_counter()
    for index in calls:
        call(index)
    return 1000 * (time.perf_counter() - start) / len(calls)


def beside_the_papers() -> None:
    import papers_sizes  # needs PyTorch

    with tempfile.TemporaryDirectory() as folder:
        peers = [open_session(path) for path in papers_sizes.write(Path(folder))]
    feeds = [{"points": np.ones(peer.get_inputs()[0].shape, np.float32)} for peer in peers]
    clip = read_keypoints(CLIP)
    refiner = Tracker()
    ensemble = Tracker(model="ensemble")

    def step(tracker: Tracker, index: int) -> None:
        tracker.track_keypoints(
            clip.keypoints[index % len(clip.keypoints)], index / 30, layout=clip.layout, size=clip.size
        )

    def peer(_: int) -> None:
        for session, feed in zip(peers, feeds, strict=True):
            session.run(None, feed)

    rounds = [range(first, first + 400) for first in range(0, 3600, 400)]
    times = [
        (_each_ms(partial(step, refiner), r), _each_ms(partial(step, ensemble), r), _each_ms(peer, r[:40]))
        for r in rounds
    ]
    ours, ensemble_ms, theirs = np.median(times, 0)
    print(
        f"Python, keypoints: {ours:.3f} ms a frame, or {ensemble_ms:.3f} with the ensemble; "
        f"the papers' sizes {theirs:.2f} ms"
    )
    print(f"Python, keypoints: {theirs / ours:.1f} times as fast as the papers' sizes")


def time_python(video: Path) -> None:
    beside_the_papers()
    images = pictures(video, (360, 640))
    tracker = Tracker()
    tracker.track_image(images[0], -1 / 30)
    each_ms = _each_ms(lambda index: tracker.track_image(images[index], index / 30), range(len(images)))
    print(f"Python, 360 x 640: {each_ms:.2f} ms a frame")


def time_command_line(video: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        long = Path(folder) / "ten-minutes.json"
        clip = json.loads(CLIP.read_text())
        long.write_text(
            json.dumps(clip | {"keypoints": list(itertools.islice(itertools.cycle(clip["keypoints"]), 18_000))})
        )
        many = [Path(shutil.copy(CLIP, Path(folder) / f"{number}.json")) for number in range(100)]
        for name, sources in {
            "a 6 s clip": [CLIP],
            "a 10 min clip": [long],
            "100 clips": many,
            "the video": [video],
        }.items():
            start = time.perf_counter()
            subprocess.run([*POSEWIRE, "track", *sources, "-o", folder], check=True, capture_output=True)
            print(f"track, {name}: {time.perf_counter() - start:.2f} s")


def time_rooms(_: Path) -> None:
    for rooms in (10, 100):
        time_crowd(rooms, 20)


PARTS: dict[str, Callable[[Path], None]] = {
    "start": time_start,
    "sockets": time_sockets,
    "rooms": time_rooms,
    "python": time_python,
    "track": time_command_line,
    "http": lambda _: time_http(),
    "failover": lambda _: time_failover(),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    detector_files()
    for part in arguments.only:
        PARTS[part](arguments.video)
