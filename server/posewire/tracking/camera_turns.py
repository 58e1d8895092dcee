"""Evidence that a camera has been turned, for when the lifter shows an upright body under an unexpected up.

Any of these is enough, since somebody who lies before a still camera hardly ever gives one:

- The whole body has just rotated in the picture, between two frames.
- The body travels: it walks, or squats.
- The body stands straight, and the turn would make the picture level again.
- These are a view's first frames, and the body stands straight, or squarely on another side of the picture.

For the last two, the chest must not face the picture's top or bottom, as it does on one's back or in a plank.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire.tracking.observation import Source
from posewire.tracking.timing import TimeStep
from posewire_models.lifter import LiftedBody
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, dot, norm, unit
from posewire_protocol.batch import Batch

PICTURE_SIDES = np.array([(0.0, 1, 0), (1, 0, 0), (0, -1, 0), (-1, 0, 0)])  # starting with its own top
_NOTICE_S = 0.5  # after a first frame or a sudden rotation, in which the lifter notices a turn

_SUDDEN_ROTATION = np.cos(np.radians(30))
_LONGEST_SUDDEN_S = 0.11  # between slower frames, a real body can rotate that far
_LEAST_SUDDEN_MOVE = 0.7  # of all points together, on the plane one unit ahead; it spares most frames the fit
_RIGID = 0.9  # the correlation above which one set of points is another, rotated

# How far the hips must travel along the disputed up, across it, and along the line of sight.
_SQUAT_M = 0.3
_WALK_M = 0.6  # further than they sink from a plank to the floor, or go in rolling over
_DEPTH_M = 1.2  # one camera sees this badly
_STEADY = np.cos(np.radians(15))  # meanwhile the guess stays this near its start; it swings as somebody gets up

_STRAIGHT = 0.9  # the length of `long_axis`; knees that are bent by about 50 degrees give less
_SQUARE = np.cos(np.radians(15))  # up in the picture, with one of its sides

# How near to the picture's top or bottom the chest may face. These were chosen on takes of lying and of standing.
_FACING_IF_STRAIGHT = np.cos(np.radians(40))
_FACING_IF_SQUARE = np.cos(np.radians(30))
_FACING_IF_SQUARE_IN_PICTURES = np.cos(np.radians(15))  # sideways videos are common, where sideways keypoints are not

_CHEST = skeleton.JOINTS.index("Chest")
_LONG_BONE_JOINTS = [_CHEST, *skeleton.pair("UpperLeg"), *skeleton.pair("LowerLeg")]
_LONG_BONES = np.eye(len(skeleton.JOINTS), dtype=np.float32)[_LONG_BONE_JOINTS].mean(0)


@dataclass
class TurnEvidence(Batch):
    age_s: Array  # of the view
    since_rotation_s: Array  # since the whole body last rotated suddenly
    is_disputed: Array  # the last frame showed an upright body under an unexpected up
    first_up: Array  # (3,) that up, when the dispute began
    first_root: Array  # (3,) and where the body was then

    @classmethod
    def new(cls, count: int) -> Self:
        return cls(
            age_s=np.zeros(count),
            since_rotation_s=np.full(count, np.inf),
            is_disputed=np.zeros(count, bool),
            first_up=np.zeros((count, 3)),
            first_root=np.zeros((count, 3)),
        )


def long_axis(body: LiftedBody) -> Array:
    """The mean direction of the trunk, thighs and shins. It is shorter the more they are bent."""
    return _LONG_BONES @ body.rotations[..., 1]


def in_picture(up: Array) -> Array:
    """The direction that `up` has in the picture, whatever the camera's pitch."""
    return unit(up * (1, 1, 0))


def watch_points(evidence: TurnEvidence, points: Array, last_points: Array, step: TimeStep) -> None:
    """Call for every frame."""
    elapsed_s = step.elapsed_s[:, 0]
    evidence.age_s += elapsed_s
    evidence.since_rotation_s += elapsed_s
    has_jumped = np.abs(points[:, :, :2] - last_points[:, :, :2]).sum((1, 2)) > _LEAST_SUDDEN_MOVE
    if np.count_nonzero(has_jumped):
        rows = np.flatnonzero(has_jumped & ~step.is_restart & (elapsed_s <= _LONGEST_SUDDEN_S))
        evidence.since_rotation_s[rows[_has_rotated(last_points[rows], points[rows])]] = 0


def is_turned(evidence: TurnEvidence, body: LiftedBody, believed_up: Array, source: Array, step: TimeStep) -> Array:
    """Whether `body.up` should replace the up that has been believed so far."""
    has_rotated = evidence.since_rotation_s < _NOTICE_S
    has_travelled = _has_travelled(evidence, body, step)

    up = in_picture(body.up)
    is_straight = stands_straight(body)
    most_facing = np.where(source == Source.PICTURE, _FACING_IF_SQUARE_IN_PICTURES, _FACING_IF_SQUARE)
    stands_squarely = ((up @ PICTURE_SIDES.T).max(1) > _SQUARE) & (_facing(body) < most_facing)

    levels_picture = is_straight & (up[:, 1] > _SQUARE) & (in_picture(believed_up)[:, 1] < _SQUARE)
    starts_turned = (is_straight | stands_squarely) & (evidence.age_s < _NOTICE_S)
    return has_rotated | has_travelled | levels_picture | starts_turned


def stands_straight(body: LiftedBody) -> Array:
    return (norm(long_axis(body))[:, 0] > _STRAIGHT) & (_facing(body) < _FACING_IF_STRAIGHT)


def _facing(body: LiftedBody) -> Array:
    """How nearly the chest faces the picture's top or bottom, as a cosine."""
    return np.abs(body.rotations[:, _CHEST, 1, 2])


def _has_travelled(evidence: TurnEvidence, body: LiftedBody, step: TimeStep) -> Array:
    """Whether the hips have gone a long way since the dispute began."""
    goes_on = evidence.is_disputed & ~step.is_restart & (np.vecdot(body.up, evidence.first_up) > _STEADY)
    evidence.first_up = np.where(goes_on[:, None], evidence.first_up, body.up)
    evidence.first_root = np.where(goes_on[:, None], evidence.first_root, body.root)

    travel = body.root - evidence.first_root
    sight = unit(body.root)
    in_depth = sight * dot(travel, sight)
    along_up = body.up * dot(travel - in_depth, body.up)
    across = travel - in_depth - along_up
    return norm(along_up / _SQUAT_M + across / _WALK_M + in_depth / _DEPTH_M)[:, 0] > 1


def _has_rotated(before: Array, after: Array) -> Array:
    """Whether points (27, x y confidence) are those before, rigidly rotated a long way.

    This is a 2D Procrustes fit: with the centred points as complex numbers, their correlation has the rotation as its
    phase and the goodness of the fit as its size.
    """
    shared = (before[..., 2] > 0) & (after[..., 2] > 0)
    centred = []
    for points in (before, after):
        plane = (points[..., 0] + 1j * points[..., 1]) * shared
        centre = plane.sum(1, keepdims=True) / np.maximum(shared.sum(1, keepdims=True), 1)
        centred.append((plane - centre) * shared)
    correlation = np.vecdot(*centred)
    fit = np.abs(correlation)
    return (fit > _RIGID * np.linalg.norm(centred, axis=-1).prod(0)) & (correlation.real < _SUDDEN_ROTATION * fit)
