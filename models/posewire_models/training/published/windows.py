"""Windows of 2D points with the centre frame's joints: cut from recordings, or filmed from motion capture."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from posewire_models import markers
from posewire_models.inputs import POINTS
from posewire_models.poseformer import JOINT_LAYOUT, mirrored, normalised, window_rows
from posewire_models.training.data.clip import Clip
from posewire_models.training.data.recording import Recording
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.rotations import matrix_from_euler, matrix_from_xyzw

_FOCAL = 2.29  # in half widths of the picture, as in Human3.6M's cameras
_NOISE = 0.006  # likewise: 3 pixels in 1,000


class Windows(ABC):
    layout = JOINT_LAYOUT  # of the 2D points

    def __init__(self, lengths: list[int]) -> None:
        self._ends = np.cumsum(lengths)
        self._starts = self._ends - lengths
        self.count = int(self._ends[-1])

    def draw(self, rng: Generator, batch: int, frames: int) -> dict[str, Array]:
        """Normalised "points" (batch, frames, 17, 2), and "joints" (batch, 17, 3) from the pelvis; half mirrored."""
        centres = rng.integers(self.count, size=batch)
        take = np.searchsorted(self._ends, centres, "right")[:, None]
        points, joints = self._look(rng, window_rows(centres, frames, self._starts[take], self._ends[take] - 1))
        points[::2], joints[::2] = mirrored(points[::2], self.layout), mirrored(joints[::2], JOINT_LAYOUT)
        return {"points": points.astype(np.float32), "joints": (joints - joints[:, :1]).astype(np.float32)}

    @abstractmethod
    def _look(self, rng: Generator, rows: Array) -> tuple[Array, Array]:
        """The points in these rows (batch, frames), and the joints in each middle one."""


class RecordedWindows(Windows):
    def __init__(self, recordings: list[Recording]) -> None:
        super().__init__([len(recording.truth) for recording in recordings])
        self.layout, *others = sorted({recording.layout for recording in recordings})
        if others or len(LAYOUTS[self.layout]) != len(LAYOUTS[JOINT_LAYOUT]):
            raise InputError(f"PoseFormer trains on one layout of 17 points, not {', '.join([self.layout, *others])}")
        self._points = np.concatenate([normalised(own.keypoints[..., :2], own.size) for own in recordings])
        self._joints = np.concatenate([recording.truth for recording in recordings])

    def _look(self, rng: Generator, rows: Array) -> tuple[Array, Array]:
        return np.nan_to_num(self._points[rows]), self._joints[rows[:, rows.shape[1] // 2]]


class FilmedWindows(Windows):
    """Each window gets a camera of its own, placed about as Human3.6M's are."""

    def __init__(self, clips: list[Clip]) -> None:
        super().__init__([len(clip.root) for clip in clips])
        self._joints = np.concatenate([_h36m_joints(clip) for clip in clips])

    def _look(self, rng: Generator, rows: Array) -> tuple[Array, Array]:
        batch, middle = len(rows), rows.shape[1] // 2
        joints = self._joints[rows] - self._joints[rows[:, middle], None, :1]
        pitch, yaw = np.pi + rng.uniform(0, 0.25, batch), rng.uniform(-np.pi, np.pi, batch)  # half a turn puts y down
        world_to_camera = matrix_from_euler("XY", np.stack([pitch, yaw], -1))
        pelvis = rng.uniform((-1, -0.4, 3.5), (1, 0.4, 6.5), (batch, 3))
        seen = joints @ world_to_camera.swapaxes(1, 2)[:, None] + pelvis[:, None, None]
        points = _FOCAL * seen[..., :2] / np.maximum(seen[..., 2:], 0.5)
        return points + rng.normal(0, _NOISE, points.shape), seen[:, middle]


def _h36m_joints(clip: Clip) -> Array:
    world = skeleton.world_from_local(matrix_from_xyzw(clip.xyzw))
    joints = skeleton.positions(world, skeleton.offsets_for(clip.proportions)) + clip.root[:, None]
    points = dict(
        zip(POINTS, markers.for_average_person(world[None], joints[None], JOINT_LAYOUT)[0].swapaxes(0, 1), strict=True)
    )
    points["pelvis"] = (points["left_hip"] + points["right_hip"]) / 2
    points["spine"] = joints[:, skeleton.JOINTS.index("Chest")]
    return np.stack([points[name] for name in LAYOUTS[JOINT_LAYOUT]], 1).astype(np.float32)
