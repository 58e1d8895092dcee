"""Where one camera sees the main joints, in terms that owe nothing to its layout, and its last seconds of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import LAYOUT_NAMES, Observations
from posewire_models import inputs, markers
from posewire_models.lifter import LiftedBody
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.batch import Batch

# The measured joints: the head, and then the left and the right of each of these.
_BONES = ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")
JOINTS = np.array([skeleton.JOINTS.index("Head"), *(joint for bone in _BONES for joint in skeleton.pair(bone))])
OTHER_SIDE = np.array([JOINTS.tolist().index(joint) for joint in skeleton.MIRROR[JOINTS]])
LIMB_POINTS = np.array(inputs.sided("shoulder", "elbow", "wrist", "hip", "knee", "ankle"))  # of JOINTS[1:]
HIPS = slice(7, 9)
ANKLES = slice(11, 13)
FLIP_X = np.array([-1.0, 1, 1])

_FACE_POINTS = [inputs.POINTS.index("nose"), *inputs.sided("eye", "ear")]
_POINTS_OF_JOINT = np.zeros((len(JOINTS), len(inputs.POINTS)))
_POINTS_OF_JOINT[0, _FACE_POINTS] = 1
_POINTS_OF_JOINT[np.arange(1, len(JOINTS)), LIMB_POINTS] = 1

_EXPECTED_KEYPOINTS = slice(len(inputs.POINTS))
_EXPECTED_JOINTS = slice(len(inputs.POINTS), len(inputs.POINTS) + len(JOINTS))

_NEAREST_M = 0.2  # a joint that is lifted to behind the camera would have no ray
_LONGEST_GAP_S = 0.35  # between two frames, across which rays are interpolated
_FEWEST_JOLTED = 4  # joints
_CAPACITY = 1536  # frames, of which the older third is dropped when it is reached


@dataclass
class JointRays(Batch):
    """The rows are moments. Everything is in the camera's frame, and of a standard-size body."""

    joints: Array  # (13, 3) on the keypoints' rays, at the lifter's depths; or the lifter's own, where unseen
    weights: Array  # (13,) from 0 to 1: how well each is seen
    moving: Array  # (13, 3) the lifter's, carried by its velocity: only their changes mean anything, but are smooth

    @property
    def is_known(self) -> Array:
        """Whether the camera saw anybody at each moment."""
        return np.sum(self.weights, 1) > 0

    def mirrored(self) -> Self:
        """As they would be in the mirror image, in which a left arm is taken for a right one."""
        return type(self)(
            self.joints[:, OTHER_SIDE] * FLIP_X, self.weights[:, OTHER_SIDE], self.moving[:, OTHER_SIDE] * FLIP_X
        )


def expect(body: LiftedBody, layout: str, travel: Array) -> Array:
    """What the lifted bodies of one camera's frames lead one to expect, as vectors (53, 3) that can be extrapolated.

    They are the keypoints, the measured joints, and those again as `JointRays.moving`. `travel` (3,) is the integral of
    the lifter's velocity up to each frame.
    """
    root = body.root[:, None]
    joints = skeleton.positions(body.rotations, skeleton.offsets_for(body.proportions))
    keypoints = markers.for_average_person(body.rotations, joints, layout)
    positions = joints.take(JOINTS, 1)
    return np.concatenate([keypoints + root, positions + root, positions + travel[:, None]], 1)


def onto_rays(points: Array, expected: Array) -> JointRays:
    """Move each joint that is `expected` across the picture, by as much as its `points` are from their own places."""
    keypoints = expected[:, _EXPECTED_KEYPOINTS]
    misses = points[..., :2] * -keypoints[..., 2:] - keypoints[..., :2]
    point_weights = _POINTS_OF_JOINT * points[:, None, :, 2] ** 2
    weights = point_weights.sum(2)
    joints = expected[:, _EXPECTED_JOINTS].copy()
    joints[..., :2] += point_weights @ misses / (weights[..., None] + 1e-9)
    np.minimum(joints[..., 2], -_NEAREST_M, out=joints[..., 2])
    return JointRays(joints, np.minimum(weights, 1), expected[:, _EXPECTED_JOINTS.stop :])


class RayHistory:
    """Rays by the camera's own clock, to be read at any moment."""

    def __init__(self, capacity: int = _CAPACITY) -> None:
        self._times = np.zeros(capacity)
        self._rows = np.zeros((capacity, len(JOINTS), 7), np.float32)  # each joint's three fields, side by side
        self._count = 0

    @classmethod
    def of_clip(cls, clip: Observations, estimate: Estimate) -> Self:
        history = cls(len(clip))
        if len(clip):
            travel = (estimate.body.velocity * estimate.step.elapsed_s).cumsum(0)
            history._times[:] = clip.t
            history._stored(slice(None))[:] = onto_rays(
                estimate.points, expect(estimate.body, LAYOUT_NAMES[clip.layout[0]], travel)
            )
            history._count = len(clip)
        return history

    def __len__(self) -> int:
        return self._count

    @property
    def times(self) -> Array:
        return self._times[: self._count]

    @property
    def newest(self) -> JointRays:
        return self._stored(slice(self._count - 1, self._count))

    def clear(self) -> None:
        self._count = 0

    def add(self, t: float, rays: JointRays) -> None:
        """One row. It replaces the newest, unless it is later."""
        if self._count and t <= self._times[self._count - 1]:
            self._count -= 1
        if self._count == len(self._times):
            dropped = self._count // 3
            self._count -= dropped
            self._times[: self._count] = self._times[dropped:]
            self._rows[: self._count] = self._rows[dropped:]
        self._times[self._count] = t
        row = self._rows[self._count]
        row[:, :3] = rays.joints[0]
        row[:, 3] = rays.weights[0]
        row[:, 4:] = rays.moving[0]
        self._count += 1

    def at(self, times: Array) -> JointRays:
        """By linear interpolation. Moments before the first frame, after the last or in a gap have no weight."""
        known = self.times
        after = np.minimum(known.searchsorted(times), self._count - 1)
        before = np.maximum(after - 1, 0)
        start = known[before]
        step_s = known[after] - start
        fraction = (times - start) / (step_s + 1e-9)
        is_known = (fraction > -1e-3) & (fraction < 1 + 1e-3) & (step_s < _LONGEST_GAP_S)
        first = self._rows[before]
        second = self._rows[after]
        rows = first + (second - first) * np.minimum(np.maximum(fraction, 0), 1)[:, None, None]
        return JointRays(rows[..., :3], np.minimum(first[..., 3], second[..., 3]) * is_known[:, None], rows[..., 4:])

    def jolt_m(self, frames: int) -> float:
        """The largest sudden move of the whole picture in the last `frames`. No body jerks all its joints at once."""
        recent = self._stored(slice(max(self._count - frames, 0), self._count))
        depths = recent.joints[..., 2:]
        changes_m = norm(np.diff(recent.joints[..., :2] / depths, 2, axis=0) * depths[2:])[..., 0]
        is_visible = recent.weights[2:] * recent.weights[1:-1] * recent.weights[:-2] > 0
        least_m = changes_m.min(1, where=is_visible, initial=np.inf)
        return least_m.max(where=is_visible.sum(1) >= _FEWEST_JOLTED, initial=0).item()

    def mirror(self) -> None:
        stored = self._stored(slice(self._count))
        stored[:] = stored.mirrored()

    def zoom(self, factor: float) -> None:
        """The focal length has turned out to be this many times longer."""
        joints = self._stored(slice(self._count)).joints
        joints[:] = zoomed(joints, factor)

    def _stored(self, rows: slice) -> JointRays:
        """It shares the history's memory."""
        return JointRays(self._rows[rows, :, :3], self._rows[rows, :, 3], self._rows[rows, :, 4:])


def zoomed(joints: Array, factor: float) -> Array:
    """The same pixels through a lens that is `factor` times longer: the same body, that many times further away."""
    z = joints[..., 2:]
    new_z = np.minimum(z + z.mean(-2, keepdims=True) * (factor - 1), -_NEAREST_M)
    return np.concatenate([joints[..., :2] * (new_z / z / factor), new_z], -1)
