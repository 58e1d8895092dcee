"""The skeleton's rotations and proportions, from nothing but where a body's main joints are."""

from dataclasses import dataclass

import numpy as np

from posewire_models.training.data.source_motion import SourceMotion, proportions_of, standardised
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, apply, cross, dot, norm, unit
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import blend_xyzw, matrix_between, matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS, PROPORTIONS, pair

LIMB_JOINTS = np.stack([limbs.UPPER, limbs.LOWER, limbs.END], 1)  # (4, 3), in the order of `MainJoints.limbs`
CHEST = JOINTS.index("UpperChest")
_STRAIGHT = 0.2  # the sine of a bend below which a limb's hinge is taken mostly from the trunk
# Added to each limb's direction at rest, this points at the middle of its range, to which no usual pose is opposite.
_TOWARDS_MID_RANGE = np.array([(0, -1, 0), (0, -1, 0), (0, 0, 0.7), (0, 0, 0.7)])
_FLOOR_QUANTILE = 0.1  # of the body's lowest point
_TRUNK_QUANTILE = 0.8  # of the trunk's length, which bending shortens
_SMALLEST_PROPORTION = 0.1  # of the largest


@dataclass(frozen=True)
class MainJoints:
    """Positions in any unit, with +Y up."""

    limbs: Array  # (frames, 4, 3, 3): the start, middle and end of the left and right arm, and left and right leg
    waist: Array  # (frames, 3) on the spine, about halfway up

    @property
    def hips(self) -> Array:
        return self.limbs[:, limbs.LEGS, 0]

    @property
    def shoulders(self) -> Array:
        return self.limbs[:, limbs.ARMS, 0]

    def bends(self) -> Array:
        """(frames, 4, 3): each elbow's and knee's axis, times the sine of its angle."""
        bones = unit(np.diff(self.limbs, axis=2))
        return cross(bones[:, :, 0], bones[:, :, 1])


def rotations(body: MainJoints) -> Array:
    """World rotations (frames, 22, 3, 3). The head turns with the chest, and hands and feet with the bone above."""
    pelvis = upright(body.hips[:, 0] - body.hips[:, 1], body.waist - body.hips.mean(1))
    chest = upright(body.shoulders[:, 0] - body.shoulders[:, 1], body.shoulders.mean(1) - body.waist)
    world = np.repeat(chest[:, None], len(JOINTS), 1)
    set_trunk(world, pelvis, chest)

    bones = unit(np.diff(body.limbs, axis=2))
    trunk = np.stack([chest, chest, pelvis, pelvis], 1)
    # A straight limb shows no hinge. It gets the one that it would have if swung there from the middle of its range.
    mid_range = unit(limbs.ALONG + _TOWARDS_MID_RANGE)
    mid_range_hinge = apply(matrix_between(limbs.ALONG, mid_range), limbs.HINGE)
    swing = matrix_between(apply(trunk, mid_range), bones[:, :, 0])
    swung_hinge = apply(swing, apply(trunk, mid_range_hinge))
    bends = body.bends()
    hinge = bends + swung_hinge * np.maximum(2 * _STRAIGHT - norm(bends), 0)
    for joints, along in zip((limbs.UPPER, limbs.LOWER), np.moveaxis(bones, 2, 0), strict=True):
        hinge = unit(hinge - along * dot(hinge, along))
        world[:, joints] = np.stack([along, hinge, cross(along, hinge)], -1) @ limbs.REST_AXES
    world[:, limbs.END] = world[:, limbs.LOWER]
    world[:, pair("Toes")] = world[:, pair("Foot")]
    return world


def upright(left: Array, up: Array) -> Array:
    """Rotations whose x is `left`, and whose y is as near to `up` as that allows."""
    x = unit(left)
    y = unit(up - x * dot(up, x))
    return np.stack([x, y, cross(x, y)], -1)


def set_trunk(world: Array, pelvis: Array, chest: Array) -> None:
    """Spread the rotation from pelvis to chest evenly along the spine, in `world` itself."""
    fractions = np.linspace(0, 1, CHEST + 1)[:, None]
    spine = blend_xyzw(xyzw_from_matrix(pelvis)[:, None], xyzw_from_matrix(chest)[:, None], fractions)
    world[:, : CHEST + 1] = matrix_from_xyzw(spine)
    world[:, [JOINTS.index("Neck"), *pair("Shoulder")]] = chest[:, None]


def as_motion(times: Array, body: MainJoints, world: Array) -> SourceMotion:
    """The motion on a skeleton of this body's proportions, standing on the floor."""
    proportions = _proportions(body)
    joints = skeleton.positions(world, skeleton.offsets_for(proportions)) + body.hips.mean(1, keepdims=True)
    joints[:, pair("Toes")] += body.limbs[:, limbs.LEGS, 2] - joints[:, pair("Foot")]
    joints[:, LIMB_JOINTS] = body.limbs
    motion = standardised(times, world, joints, proportions)
    heights = np.delete(motion.joints[..., 1] - skeleton.FLESH, pair("Toes"), 1)  # the toes' are only a guess so far
    motion.joints[..., 1] -= np.quantile(heights.min(1), _FLOOR_QUANTILE)
    return motion


def _proportions(body: MainJoints) -> Array:
    """By measuring a T-pose that is built from the body's usual lengths."""
    rest = (skeleton.ancestry() @ skeleton.OFFSETS).astype(float)
    trunk = np.quantile(norm(body.shoulders.mean(1) - body.hips.mean(1)), _TRUNK_QUANTILE)
    rest *= trunk / rest[limbs.UPPER[0], 1]
    for ends, joints in ((body.shoulders, pair("UpperArm")), (body.hips, pair("UpperLeg"))):
        rest[joints, 0] = np.median(norm(ends[:, 0] - ends[:, 1])) * np.array([0.5, -0.5])
    lengths = np.median(norm(np.diff(body.limbs, axis=2)), 0).cumsum(1)
    rest[LIMB_JOINTS[:, 1:]] = rest[limbs.UPPER, None] + lengths * limbs.ALONG[:, None]
    proportions = proportions_of(rest)
    if not proportions.min() > _SMALLEST_PROPORTION * proportions.max():
        raise InputError(f"the body's proportions are not a person's: see its {PROPORTIONS[proportions.argmin()]}")
    return proportions
