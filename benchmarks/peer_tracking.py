"""MediaPipe 0.10.21 as a tracker: the full model with its own smoothing, placed in front of the camera."""

import subprocess
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from posewire_protocol.arrays import Array
from posewire_protocol.layouts import LAYOUTS
from scoring import JOINTS, Trajectory
from speed import peer_python

_SCORED = [LAYOUTS["blazepose33"].index(joint) for joint in JOINTS]
_TO_Y_UP = (1, -1, -1)  # from x right, y down and z ahead
_python = cache(peer_python)


def find_landmarks(frames: Iterable[tuple[float, Array]]) -> tuple[Array, Array]:
    """Each picture's time, and its landmarks as `peer_landmarks.py` gives them."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "landmarks.npy"
        log = Path(folder) / "log.txt"  # MediaPipe warns at length even when all is well
        command = [_python(), Path(__file__).with_name("peer_landmarks.py"), result]
        with log.open("wb") as errors, subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors) as peer:
            assert peer.stdin is not None
            try:
                for t, image in frames:
                    times.append(t)
                    peer.stdin.write(np.array(image.shape[:2], np.int32).tobytes() + image.tobytes())
            except BrokenPipeError:
                pass  # it has stopped, and its log says why
            peer.communicate()
        if peer.returncode:
            raise SystemExit(f"MediaPipe failed:\n{log.read_text(errors='replace')}")
        return np.array(times), np.load(result)


def is_found(landmarks: Array) -> Array:
    return ~np.isnan(landmarks[:, 0, 0])


def trajectory(times: Array, landmarks: Array, focal_px: float) -> Trajectory:
    """Frames with nobody in them are interpolated, or at either end hold the nearest body."""
    found = is_found(landmarks)
    bodies = [_placed(rows[:, 2:], rows[:, :2] / focal_px) for rows in landmarks[found][:, _SCORED]]
    return Trajectory(times, Trajectory(times[found], np.array(bodies) * _TO_Y_UP).at(times))


def _placed(joints: Array, rays: Array) -> Array:
    """The joints, shifted to project as nearly as they can onto `rays`, which are each one's x / z and y / z.

    x + shift_x = ray_x * (z + shift_z), and the same for y, are linear in the shift, so least squares gives it.
    """
    factors = np.column_stack([np.tile(np.eye(2), (len(joints), 1)), -rays.ravel()])
    targets = (rays * joints[:, 2:] - joints[:, :2]).ravel()
    return joints + np.linalg.lstsq(factors, targets)[0]
