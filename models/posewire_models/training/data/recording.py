"""A take as Human3.6M has them, of one camera's 2D points and the 17 true joints, and the motion in it."""

from dataclasses import dataclass

import numpy as np

from posewire_models import markers
from posewire_models.inputs import sided
from posewire_models.training.data import landmarks
from posewire_models.training.data.landmarks import Landmarks
from posewire_models.training.data.take import SHORTEST_S, Take
from posewire_protocol import limbs
from posewire_protocol.arrays import Array, norm, unit
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.rotations import matrix_between
from posewire_protocol.skeleton import JOINTS

TRUTH_LAYOUT = "h36m17"
_AT = LAYOUTS[TRUTH_LAYOUT].index
_PARTS = (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
_LIMBS = np.array([[_AT(f"{side}_{part}") for part in parts] for parts in _PARTS for side in ("left", "right")])
_LONGEST_GAP_S, _FURTHEST_IN_GAP_M = 0.25, 0.15  # some files leave out frames in which little moves
_UP = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True)
class Recording:
    name: str  # "subject/take"
    layout: str  # of the keypoints
    keypoints: Array  # (frames, points, 3) pixels and confidence
    truth: Array  # (frames, 17, 3) in the h36m17 order: metres, with x right, y down and z ahead
    times: Array  # (frames,)
    size: tuple[int, int]


def signature(recording: Recording) -> bytes:
    """The same for every camera's view of one take."""
    joints = recording.truth[:: 1 + len(recording.truth) // 4]
    reach = norm(joints[:, _LIMBS[:, 2]] - joints[:, :1]).round(2)
    return f"{recording.name.split('/')[0]} {len(recording.truth)}".encode() + reach.tobytes()


def takes(recording: Recording) -> list[Take]:
    """Its unbroken stretches, as motion of the skeleton."""
    joints = _levelled(recording.truth.astype(float) * (1, -1, -1))
    moved = norm(np.diff(joints, axis=0)).max((1, 2))
    breaks = np.flatnonzero((np.diff(recording.times) > _LONGEST_GAP_S) & (moved > _FURTHEST_IN_GAP_M)) + 1
    stretches = zip(np.split(recording.times, breaks), np.split(joints, breaks), strict=True)
    return [_take(times, own) for times, own in stretches if times[-1] - times[0] >= SHORTEST_S]


def _levelled(joints: Array) -> Array:
    """Turned so that +Y is up: first along the body where it stands straight, then square to the floor it walks on."""
    ankles = joints[:, _LIMBS[limbs.LEGS, 2]]
    spans = joints[:, _AT("neck")] - ankles.mean(1)
    legs = norm(np.diff(joints[:, _LIMBS[limbs.LEGS]], axis=2)).sum(2).mean(1)
    stretched = legs + norm(joints[:, _AT("neck")] - joints[:, _AT("pelvis")])
    tall = (norm(spans) > 0.95 * stretched)[:, 0] & (unit(spans)[:, 1] > 0.75)  # lying down is as long as standing
    if not tall.any():
        return joints
    turn = matrix_between(spans[tall].mean(0), _UP)
    feet = ankles[tall] @ turn.T
    feet = feet[np.arange(len(feet)), feet[..., 1].argmin(1)]
    feet -= feet.mean(0)
    ground = feet[:, ::2]  # a slope is believed as far as they walked much more than 0.3 m along it
    slope = np.linalg.solve(ground.T @ ground + len(feet) * 0.3**2 * np.eye(2), ground.T @ feet[:, 1])
    return joints @ (matrix_between(np.array([-slope[0], 1, -slope[1]]), _UP) @ turn).T


def _take(times: Array, joints: Array) -> Take:
    ends, waist = joints[:, _LIMBS], joints[:, _AT("spine")]
    # Human3.6M's hips and shoulders lie off the joints' centres, by what filming in its layout will add again.
    world = landmarks.rotations(Landmarks(ends, waist))[None]
    ends[:, :, 0] -= markers.for_average_person(world, np.zeros(world.shape[:-1]), TRUTH_LAYOUT)[0][
        :, sided("shoulder", "hip")
    ]
    body = Landmarks(ends, waist)
    world = landmarks.rotations(body)
    crown, ahead = (joints[:, _AT(name)] - joints[:, _AT("neck")] for name in ("head_top", "nose"))
    left = np.cross(unit(crown), ahead) + 0.02 * world[:, landmarks.CHEST, :, 0]
    world[:, JOINTS.index("Head")] = landmarks.upright(left, crown)
    return landmarks.as_take(times, body, world)
