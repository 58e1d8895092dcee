"""Windows of 2D points with the centre frame's joints: cut from Human3.6M's takes, or filmed from motion capture."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from posewire_models import markers
from posewire_models.inputs import POINTS
from posewire_models.poseformer import JOINT_LAYOUT, mirrored, normalised, window_rows
from posewire_models.training.data.clip import TrainingClip
from posewire_models.training.data.h36m_takes import H36mTake
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.rotations import matrix_from_euler

_FOCAL = 2.29  # in half widths of the picture, as in Human3.6M's cameras
_NOISE = 0.006  # likewise: 3 pixels in 1,000
_MOST_PITCH_RAD = 0.25
_PELVIS_RANGE_M = ((-1, -0.4, 3.5), (1, 0.4, 6.5))  # in the camera's frame
_NEAREST_M = 0.5


class WindowBatch(NamedTuple):
    points: Tensor  # (batch, frames, 17, 2) normalised
    joints: Tensor  # (batch, 17, 3) of the centre frame, from the pelvis

    def to(self, device: torch.device) -> "WindowBatch":
        return WindowBatch(self.points.to(device), self.joints.to(device))


class Windows(ABC):
    layout = JOINT_LAYOUT  # of the 2D points

    def __init__(self, lengths: list[int]) -> None:
        self._ends = np.cumsum(lengths)
        self._starts = self._ends - lengths
        self.count = int(self._ends[-1])

    def draw(self, rng: Generator, batch: int, frames: int) -> WindowBatch:
        """Every other window is mirrored."""
        centres = rng.integers(self.count, size=batch)
        take = np.searchsorted(self._ends, centres, "right")[:, None]
        points, joints = self._window(rng, window_rows(centres, frames, self._starts[take], self._ends[take] - 1))
        points[::2] = mirrored(points[::2], self.layout)
        joints[::2] = mirrored(joints[::2], JOINT_LAYOUT)
        return WindowBatch(torch.from_numpy(points).float(), torch.from_numpy(joints - joints[:, :1]).float())

    @abstractmethod
    def _window(self, rng: Generator, rows: Array) -> tuple[Array, Array]:
        """The points in these rows (batch, frames), and the joints in each middle one."""


class RecordedWindows(Windows):
    def __init__(self, takes: list[H36mTake]) -> None:
        super().__init__([len(take.truth) for take in takes])
        self.layout, *others = sorted({take.layout for take in takes})
        if others or len(LAYOUTS[self.layout]) != len(LAYOUTS[JOINT_LAYOUT]):
            raise InputError(f"PoseFormer trains on one layout of 17 points, not {', '.join([self.layout, *others])}")
        self._points = np.concatenate([normalised(take.keypoints[..., :2], take.size) for take in takes])
        self._joints = np.concatenate([take.truth for take in takes])

    def _window(self, rng: Generator, rows: Array) -> tuple[Array, Array]:
        return np.nan_to_num(self._points[rows]), self._joints[rows[:, rows.shape[1] // 2]]


class FilmedWindows(Windows):
    """Each window gets a camera of its own, placed about as Human3.6M's are."""

    def __init__(self, clips: list[TrainingClip]) -> None:
        super().__init__([len(clip.root) for clip in clips])
        self._joints = np.concatenate([_h36m_joints(clip) for clip in clips])

    def _window(self, rng: Generator, rows: Array) -> tuple[Array, Array]:
        batch = len(rows)
        middle = rows.shape[1] // 2
        joints = self._joints[rows] - self._joints[rows[:, middle], None, :1]
        pitch = np.pi + rng.uniform(0, _MOST_PITCH_RAD, batch)  # half a circle puts y down
        yaw = rng.uniform(-np.pi, np.pi, batch)
        world_to_camera = matrix_from_euler("XY", np.stack([pitch, yaw], -1))
        pelvis = rng.uniform(*_PELVIS_RANGE_M, (batch, 3))
        in_camera = joints @ world_to_camera.swapaxes(1, 2)[:, None] + pelvis[:, None, None]
        points = _FOCAL * in_camera[..., :2] / np.maximum(in_camera[..., 2:], _NEAREST_M)
        return points + rng.normal(0, _NOISE, points.shape), in_camera[:, middle]


def _h36m_joints(clip: TrainingClip) -> Array:
    world, joints = clip.posed()
    points = dict(zip(POINTS, markers.for_average_person(world, joints, JOINT_LAYOUT).swapaxes(0, 1), strict=True))
    points["pelvis"] = (points["left_hip"] + points["right_hip"]) / 2
    points["spine"] = joints[:, skeleton.JOINTS.index("Chest")]
    return np.stack([points[name] for name in LAYOUTS[JOINT_LAYOUT]], 1).astype(np.float32)
