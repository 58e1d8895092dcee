"""Read the motion in a humanoid BVH file, whatever its joints' names, rest pose, unit and up axis."""

from pathlib import Path

import numpy as np

from posewire_models.training.data import joint_names, landmarks
from posewire_models.training.data.landmarks import CHEST, LIMB_JOINTS, MainJoints
from posewire_models.training.data.source_motion import SHORTEST_S, SourceMotion, proportions_of, standardised
from posewire_protocol import bvh, limbs, skeleton
from posewire_protocol.arrays import Array, dot, norm, unit
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import nearest_rotation
from posewire_protocol.skeleton import JOINTS, pair

_SLOWEST_FRAME_S = 1.0
_Y_UP_FROM_Z_UP = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)], float)
_T_POSE_COSINE = 0.9  # between each limb at rest and ours
_STRAIGHT_LIMB_WEIGHT = 0.01  # beside 1 for a right angle; a straight limb hides which way it would bend
_FURTHEST_WAIST = 0.25  # from halfway up the trunk, in trunks

# An axis is the floor's normal if the body's lowest joint is mostly near zero along it. Lengths are in bodies.
_LOWEST_JOINT_HEIGHT = 0.04
_LOWEST_JOINT_TOLERANCE = 0.08
_MOSTLY = 0.8  # of the frames


def read(path: Path) -> list[SourceMotion]:
    """The file's one motion, or none if it is too short to learn from."""
    motion = bvh.read(path)
    times = np.arange(len(motion.rotations)) * motion.frame_time
    if times[-1] < SHORTEST_S:
        return []
    try:
        if motion.frame_time > _SLOWEST_FRAME_S:
            raise InputError(f"its Frame Time is {motion.frame_time:g}, but that must be the seconds between frames")
        return [_as_it_is(times, motion) or _fitted(times, motion)]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _as_it_is(times: Array, motion: bvh.Bvh) -> SourceMotion | None:
    """With our names and our T-pose, every rotation already means what ours does."""
    names = [name.lower() for name in motion.names]
    if any(name.lower() not in names for name in JOINTS):
        return None
    order = [names.index(name.lower()) for name in JOINTS]
    rest = (skeleton.ancestry(motion.parents) @ motion.offsets)[order]
    if dot(unit(rest[limbs.END] - rest[limbs.UPPER]), limbs.ALONG).min() < _T_POSE_COSINE:
        return None
    world, joints = (array[:, order] for array in motion.world())
    return standardised(times, world, joints, proportions_of(rest))


def _fitted(times: Array, motion: bvh.Bvh) -> SourceMotion:
    """Each of the rig's rotations differs from ours by a constant, which the joints' positions reveal."""
    limb_joints = np.array(joint_names.find_limbs(motion.names, motion.parents))
    theirs, joints = motion.world()
    if _is_z_up(joints[:, limb_joints]):
        theirs = _Y_UP_FROM_Z_UP @ theirs
        joints = joints @ _Y_UP_FROM_Z_UP.T
    chest, pelvis = (_fork(limb_joints[sides, 0], motion.parents) for sides in (limbs.ARMS, limbs.LEGS))
    body = MainJoints(
        joints[:, limb_joints], _waist(joints, limb_joints, [chest, *joint_names.ancestors(chest, motion.parents)])
    )
    world = landmarks.rotations(body)
    head = joint_names.find_head(motion.names)

    ours = [0, CHEST, JOINTS.index("Head"), *LIMB_JOINTS.ravel()]
    theirs = theirs[:, [pelvis, chest, chest if head is None else head, *limb_joints.ravel()]]
    weight = np.ones(theirs.shape[:2])
    bent = norm(body.bends()) ** 2 + _STRAIGHT_LIMB_WEIGHT
    weight[:, 3:] = np.where([True, True, False], bent, 1).reshape(len(times), -1)
    constant = nearest_rotation(np.einsum("fj,fjab,fjac->jbc", weight, theirs, world[:, ours]))  # a weighted mean
    world[:, ours] = theirs @ constant
    landmarks.set_trunk(world, world[:, 0].copy(), world[:, CHEST].copy())
    world[:, pair("Toes")] = world[:, pair("Foot")]
    return landmarks.as_motion(times, body, world)


def _fork(starts: Array, parents: list[int]) -> int:
    """The last joint that two limbs share."""
    left, right = (set(joint_names.ancestors(start, parents)) for start in starts)
    if not (shared := left & right):
        raise InputError("its left and right limbs belong to different skeletons; give each person a file")
    return max(shared)


def _waist(joints: Array, limb_joints: Array, spine: list[int]) -> Array:
    """The joint of the spine that is nearest to halfway up the trunk, or that place itself if none is near."""
    shoulders, hips = (joints[:, limb_joints[sides, 0]].mean(1) for sides in (limbs.ARMS, limbs.LEGS))
    halfway = (shoulders + hips) / 2
    distances = norm(joints[:, spine] - halfway[:, None]).mean((0, 2)) / (norm(shoulders - hips).mean() + 1e-12)
    return joints[:, spine[distances.argmin()]] if distances.min() < _FURTHEST_WAIST else halfway


def _is_z_up(ends: Array) -> bool:
    """Whether a body (frames, 4, 3, 3) that points along +Z stands there, as opposed to lying on the floor at Y = 0."""
    span = ends[:, limbs.ARMS, 0].mean(1) - ends[:, limbs.LEGS, 2].mean(1)
    body_length = np.quantile(norm(span), 0.9) + 1e-12
    lowest = ends.min((1, 2)) / body_length
    rests_on_y, rests_on_z = (np.abs(lowest[:, 1:] - _LOWEST_JOINT_HEIGHT) < _LOWEST_JOINT_TOLERANCE).mean(0)
    points_along_z = unit(span)[:, 2].mean() > 0.5
    return bool(points_along_z and (rests_on_y < _MOSTLY or rests_on_z > _MOSTLY))
