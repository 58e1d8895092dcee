"""A take as Human3.6M has them, of one camera's 2D points and the 17 true joints, and the motion in it."""

from dataclasses import dataclass

import numpy as np

from posewire_models import markers
from posewire_models.inputs import sided
from posewire_models.training.data import landmarks
from posewire_models.training.data.landmarks import MainJoints
from posewire_models.training.data.source_motion import SHORTEST_S, SourceMotion
from posewire_protocol import limbs
from posewire_protocol.arrays import Array, norm, unit
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.rotations import matrix_between
from posewire_protocol.skeleton import JOINTS

TRUTH_LAYOUT = "h36m17"
_index = LAYOUTS[TRUTH_LAYOUT].index
_LIMB_PARTS = (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
_LIMBS = np.array([[_index(f"{side}_{part}") for part in parts] for parts in _LIMB_PARTS for side in ("left", "right")])
_UP = np.array([0.0, 1.0, 0.0])

# Some files leave out frames in which little moves, so only a gap beyond both of these breaks the motion.
_LONGEST_GAP_S = 0.25
_FURTHEST_IN_GAP_M = 0.15

_STRAIGHT_FRACTION = 0.95  # of their stretched length, from ankles to neck, in somebody who stands straight
_UPRIGHT_COSINE = 0.75  # lying down is as long as standing
_SLOPE_PRIOR_M = 0.3  # the floor's slope is believed as far as the feet went much further than this along it
_CHEST_WEIGHT = 0.02  # decides where the head faces when the nose is in line with the neck and the crown


@dataclass(frozen=True)
class H36mTake:
    name: str  # "subject/take"
    layout: str  # of the keypoints
    keypoints: Array  # (frames, points, 3) pixels and confidence
    truth: Array  # (frames, 17, 3) in the h36m17 order: metres, with x right, y down and z ahead
    times: Array  # (frames,)
    size: tuple[int, int]


def signature(take: H36mTake) -> bytes:
    """The same for every camera's view of one performance."""
    joints = take.truth[:: 1 + len(take.truth) // 4]
    reach = norm(joints[:, _LIMBS[:, 2]] - joints[:, :1]).round(2)
    subject = take.name.split("/")[0]
    return f"{subject} {len(take.truth)}".encode() + reach.tobytes()


def motions(take: H36mTake) -> list[SourceMotion]:
    """Its unbroken stretches, as motion of the skeleton."""
    joints = _levelled(take.truth.astype(float) * (1, -1, -1))
    moved = norm(np.diff(joints, axis=0)).max((1, 2))
    breaks = np.flatnonzero((np.diff(take.times) > _LONGEST_GAP_S) & (moved > _FURTHEST_IN_GAP_M)) + 1
    stretches = zip(np.split(take.times, breaks), np.split(joints, breaks), strict=True)
    return [_motion(times, stretch) for times, stretch in stretches if times[-1] - times[0] >= SHORTEST_S]


def _levelled(joints: Array) -> Array:
    """Rotated so that +Y is up: first along the body where it stands straight, then square to the floor it walks on."""
    legs = joints[:, _LIMBS[limbs.LEGS]]
    ankles = legs[:, :, 2]
    neck = joints[:, _index("neck")]
    ankles_to_neck = neck - ankles.mean(1)
    stretched = norm(np.diff(legs, axis=2)).sum(2).mean(1) + norm(neck - joints[:, _index("pelvis")])
    is_straight = (norm(ankles_to_neck) > _STRAIGHT_FRACTION * stretched)[:, 0]
    is_standing = is_straight & (unit(ankles_to_neck)[:, 1] > _UPRIGHT_COSINE)
    if not is_standing.any():
        return joints
    roughly_level = matrix_between(ankles_to_neck[is_standing].mean(0), _UP)

    # Ridge regression of the lower foot's height on its place.
    feet = ankles[is_standing] @ roughly_level.T
    feet = feet[np.arange(len(feet)), feet[..., 1].argmin(1)]
    feet -= feet.mean(0)
    places = feet[:, ::2]
    ridge = len(feet) * _SLOPE_PRIOR_M**2 * np.eye(2)
    slope_x, slope_z = np.linalg.solve(places.T @ places + ridge, places.T @ feet[:, 1])
    return joints @ (matrix_between(np.array([-slope_x, 1, -slope_z]), _UP) @ roughly_level).T


def _motion(times: Array, joints: Array) -> SourceMotion:
    limb_joints = joints[:, _LIMBS]
    waist = joints[:, _index("spine")]

    # Human3.6M's hips and shoulders lie off the joints' centres, by what filming in its layout will add again.
    world = landmarks.rotations(MainJoints(limb_joints, waist))
    offsets = markers.for_average_person(world, np.zeros(world.shape[:-1]), TRUTH_LAYOUT)
    limb_joints[:, :, 0] -= offsets[:, sided("shoulder", "hip")]
    body = MainJoints(limb_joints, waist)
    world = landmarks.rotations(body)

    to_crown = joints[:, _index("head_top")] - joints[:, _index("neck")]
    to_nose = joints[:, _index("nose")] - joints[:, _index("neck")]
    left = np.cross(unit(to_crown), to_nose) + _CHEST_WEIGHT * world[:, landmarks.CHEST, :, 0]
    world[:, JOINTS.index("Head")] = landmarks.upright(left, to_crown)
    return landmarks.as_motion(times, body, world)
