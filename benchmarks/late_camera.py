"""The age of a viewer's poses with one quick camera, and beside a second that is late, jitters or falls silent.

    python benchmarks/late_camera.py

The demo's movement is filmed from the front and from the side, and sent as keypoints to a real server on loopback.
A pose's age runs from its frame's capture to its reaching a viewer. Run it on an otherwise idle computer.
"""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import NamedTuple

import numpy as np

from live import Server, serving
from posewire import Tracker
from posewire.files.keypoints import read_keypoints
from posewire.service.demo import CLIP
from posewire_client import Camera, Viewer
from posewire_models import markers
from posewire_models.inputs import point_sources
from posewire_protocol.arrays import Array
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.rotations import matrix_from_euler

FPS = 30
FRAMES = 20 * FPS
SETTLING_S = 4  # poses are counted from then on, once the cameras have been found
LAYOUT = "coco17"
SIZE = (1280, 720)
FOCAL_PX = 1000
NOISE_PX = 1.5
LENS_FROM_PERSON_M = np.array([0, 1.0, 3.5])  # before the camera is carried round them


class Sender(NamedTuple):
    name: str
    bearing_deg: float
    clock_s: float  # what its clock is ahead by
    delay_s: float = 0
    jitter_s: float = 0  # each frame is up to this much later still
    frames: range = range(FRAMES)


QUICK = Sender("quick", bearing_deg=0, clock_s=0)
LATE = Sender("late", bearing_deg=80, clock_s=5000, delay_s=0.15, jitter_s=0.05)
CASES = {
    "The quick camera alone": [QUICK],
    "With one 150 to 200 ms late": [QUICK, LATE],
    "The late one came first": [QUICK._replace(frames=range(FPS, FRAMES)), LATE],
    "The late one falls silent": [QUICK, LATE._replace(frames=range(FRAMES // 2))],
}


def demo_markers() -> Array:
    """(FRAMES, points, 3) in metres. The clip plays forwards and backwards, so that it has no cut."""
    observations = read_keypoints(CLIP).observations()
    tracker = Tracker()
    poses = [tracker.track(observations[[row]]) for row in range(len(observations))]
    rotations = np.array([pose.world_rotations() for pose in poses])
    points = markers.for_average_person(rotations, np.array([pose.positions() for pose in poses]), LAYOUT)
    points -= poses[0].root * (1, 0, 1)
    return np.resize(np.concatenate([points, points[::-1]]), (FRAMES, *points.shape[1:]))


def film(points: Array, bearing_deg: float) -> Array:
    """Each frame's rows of x, y and confidence."""
    in_camera = (points @ matrix_from_euler("Y", np.radians([bearing_deg])) - LENS_FROM_PERSON_M) * (1, -1, -1)
    pixels = FOCAL_PX * in_camera[..., :2] / in_camera[..., 2:] + np.divide(SIZE, 2)
    ours, theirs = point_sources(LAYOUT)
    rows = np.ones((len(points), len(LAYOUTS[LAYOUT]), 3))
    rows[:, theirs, :2] = np.random.default_rng(0).normal(pixels[:, ours], NOISE_PX)
    return rows


def send(camera: Camera, sender: Sender, rows: Array, start: float) -> None:
    delays_s = sender.delay_s + np.random.default_rng(0).uniform(0, sender.jitter_s, FRAMES)
    for index in sender.frames:
        captured = start + index / FPS
        time.sleep(max(0, captured + delays_s[index] - time.perf_counter()))
        camera.send_keypoints(rows[index], captured + sender.clock_s)


def time_case(server: Server, room: str, senders: list[Sender], points: Array) -> str:
    clocks_s = {sender.name: sender.clock_s for sender in senders}
    ages_ms = []
    poses_from: Counter[str] = Counter()
    with ExitStack() as stack:
        viewer = stack.enter_context(Viewer(server.url, room))
        cameras = [
            stack.enter_context(Camera(server.url, room, name=sender.name, layout=LAYOUT, size=SIZE))
            for sender in senders
        ]
        films = [film(points, sender.bearing_deg) for sender in senders]
        threads = stack.enter_context(ThreadPoolExecutor(len(senders)))
        start = time.perf_counter()
        cpu_s = sum(server.process.cpu_times()[:2])
        sending = threads.map(send, cameras, senders, films, [start] * len(senders))
        with suppress(TimeoutError):
            while (pose := viewer.receive(1)).camera:
                now = time.perf_counter()
                if now - start > SETTLING_S:
                    ages_ms.append(1000 * (now - pose.t + clocks_s[pose.camera]))
                    poses_from[pose.camera] += 1
        list(sending)
        cpu_ms = 1000 * (sum(server.process.cpu_times()[:2]) - cpu_s) / FRAMES
    median, p95, worst = np.percentile(ages_ms, (50, 95, 100))
    ages = f"median {median:.1f}, p95 {p95:.1f}, worst {worst:.1f} ms"
    return f"age {ages}; {cpu_ms:.2f} ms CPU a pose; poses from {dict(poses_from)}"


def main() -> None:
    points = demo_markers()
    with serving() as server:
        for number, (title, senders) in enumerate(CASES.items()):
            print(f"{title}: {time_case(server, f'case-{number}', senders, points)}", flush=True)


if __name__ == "__main__":
    main()
