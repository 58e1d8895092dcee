"""Stand a body from the camera's frame on the world's floor.

1. Rotate it so that up is +Y.
2. Move the root by a complementary filter: its velocity carries it on, and where it is seen draws it back.
3. Bring the floor to the lowest part of the body, unless the person is in the air.
4. Hold planted feet still, and bend the legs to reach them.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from posewire.tracking import foot_locking, limb_ik
from posewire.tracking.bone_lengths import BoneLengths
from posewire.tracking.estimate import Estimate
from posewire.tracking.foot_locking import FootLocks
from posewire.tracking.timing import TimeStep, smoothing_gain
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, apply, at_most, cross, dot, norm, unit
from posewire_protocol.batch import Batch

_ACROSS_SIGHT_S = 0.1  # how quickly the root follows what is seen across the line of sight
_ALONG_SIGHT_S = 1.5  # and along it, where one camera is much less sure
_ALONG_SIGHT_M = 0.2  # or over this much travel, if that comes sooner
_FLOOR_S = 0.08  # how quickly the floor comes to a planted foot
_TRIANGULATED_S = 0.04  # how quickly the root follows where several cameras see it
_FASTEST_PULL_M_S = 0.9  # so that it glides there when a camera joins
_TRIANGULATED_FLOOR_S = 3.0  # and how much more slowly the floor then moves
_AIRBORNE_BELOW = 0.5  # the chance of any contact
_LONGEST_FLIGHT_S = 0.7  # nobody jumps for longer, so after this the floor must be higher than we thought

# A vector times this is its cross product with the camera's z, which is tipped a little for a camera that looks down.
_CROSS_WITH_Z = cross(np.eye(3), np.array([0, 1e-3, 1]))


@dataclass
class CameraPlacement(Batch):
    """Where a camera stands in the world. It moves as we learn where the floor is, and which way is up."""

    position: Array  # (3,)
    world_from_camera: Array  # (3, 3)
    right_from_up: Array  # (3, 3) up times this points to the world's +X, both in the camera's frame

    @classmethod
    def new(cls, count: int) -> Self:
        return cls(np.zeros((count, 3)), np.tile(np.eye(3), (count, 1, 1)), np.tile(_CROSS_WITH_Z, (count, 1, 1)))


@dataclass
class Stance(Batch):
    """Where a body stands in the world."""

    root: Array  # (3,)
    flight_s: Array  # (1,) since it last touched the floor
    feet: FootLocks

    @classmethod
    def new(cls, count: int) -> Self:
        return cls(np.zeros((count, 3)), np.zeros((count, 1)), FootLocks.released(count))


class WorldBody(NamedTuple):
    root: Array  # (3,)
    rotations: Array  # (joints, 3, 3), each relative to the world
    contacts: Array  # (2,) the chance that each foot is planted


def levelling_rotation(up: Array, right_from_up: Array = _CROSS_WITH_Z) -> Array:
    """The rotation (3, 3) from the camera's frame that puts `up` on +Y, and the camera towards +Z."""
    right = unit(np.vecmat(up, right_from_up))
    return np.concatenate([right, up, cross(right, up)], 1).reshape(-1, 3, 3)


def ground(
    camera: CameraPlacement, stance: Stance, bones: BoneLengths, estimate: Estimate, triangulation: float = 0.0
) -> WorldBody:
    """`triangulation` is how far other cameras have measured the body's depth, from 0 to 1."""
    body = estimate.body
    step = estimate.step
    if np.count_nonzero(step.is_new_view):
        camera.right_from_up[step.is_new_view] = _CROSS_WITH_Z
    world_from_camera = levelling_rotation(estimate.up.mean, camera.right_from_up)
    rotations = world_from_camera[:, None] @ body.rotations
    joints = skeleton.positions(rotations, bones.offsets)  # from the root
    limb_ends = joints.take(limbs.END, 1)
    ankles = limb_ends[:, limbs.LEGS]
    resting_height = -skeleton.lowest_point(joints)[:, None]  # the root's, if the body touches the floor
    root_in_camera = body.root * bones.scale
    sight = apply(world_from_camera, root_in_camera)  # from the camera to the root

    if np.count_nonzero(step.is_restart):
        _restart(camera, stance, step, world_from_camera, sight, resting_height)
    # A better up turns the world about the person, so it is the camera that moves.
    camera.position += apply(camera.world_from_camera, root_in_camera) - sight
    camera.world_from_camera = world_from_camera

    moving_s = step.elapsed_s * ~step.is_restart[:, None]
    velocity = apply(world_from_camera, body.velocity) * bones.scale
    _move_root(stance, camera, sight, velocity, ankles, estimate.sees_feet, moving_s)
    if triangulation:
        gain = smoothing_gain(moving_s * triangulation, _TRIANGULATED_S)
        stance.root += at_most((camera.position + sight - stance.root) * gain, _FASTEST_PULL_M_S * step.elapsed_s)
    any_contact = np.maximum(body.contacts.max(1, keepdims=True), ~estimate.sees_feet)  # hidden feet are on the floor
    _find_floor(stance, camera, resting_height, any_contact, moving_s, triangulation)

    contacts = body.contacts[:, :2]
    root = stance.root[:, None]
    locked = foot_locking.lock(stance.feet, root + ankles, contacts, step.elapsed_s, triangulation)
    limb_ends[:, limbs.LEGS] = locked - root
    limb_ik.reach(rotations, joints, limb_ends, bones.offsets)
    return WorldBody(stance.root.copy(), rotations, contacts)


def change_frame(camera: CameraPlacement, rotation: Array, shift: Array) -> None:
    """From now on, a point that was at x in the camera's frame is at `rotation` x + `shift`. The world stays."""
    camera.world_from_camera = camera.world_from_camera @ rotation.T
    camera.position -= camera.world_from_camera @ shift
    camera.right_from_up = rotation @ camera.right_from_up @ rotation.T


def without_grounding(bones: BoneLengths, estimate: Estimate) -> WorldBody:
    """Each frame by the lifter's root and up alone, with the camera at the origin, to measure what `ground` adds."""
    world_from_camera = levelling_rotation(estimate.up.mean)
    root = apply(world_from_camera, estimate.body.root * bones.scale)
    return WorldBody(root, world_from_camera[:, None] @ estimate.body.rotations, np.zeros((len(root), 2)))


def _restart(
    camera: CameraPlacement,
    stance: Stance,
    step: TimeStep,
    world_from_camera: Array,
    sight: Array,
    resting_height: Array,
) -> None:
    """A new person starts on the floor, where they are seen. A new view moves nobody: its camera is placed to suit."""
    root = np.where(step.is_new_view[:, None], stance.root, camera.position + sight)
    root[:, 1:2] = resting_height
    restarted = step.is_restart
    stance[restarted] = Stance.new(1)
    stance.root[restarted] = root[restarted]
    camera[restarted] = CameraPlacement(root - sight, world_from_camera, camera.right_from_up)[restarted]


def _move_root(
    stance: Stance,
    camera: CameraPlacement,
    sight: Array,
    velocity: Array,
    ankles: Array,
    sees_feet: Array,
    elapsed_s: Array,
) -> None:
    """Carry the root on by its velocity, then draw it towards the planted feet and towards where it is seen."""
    stance.root += velocity * elapsed_s

    across_gain = smoothing_gain(elapsed_s, _ACROSS_SIGHT_S)
    is_planted = stance.feet.is_planted & sees_feet[..., None]  # hidden feet are held too, but are only a guess
    pull_of_feet = ((stance.feet.ankles - ankles - stance.root[:, None]) * is_planted).sum(1)
    stance.root += pull_of_feet * (across_gain / np.maximum(is_planted.sum(1), 1))

    along_gain = smoothing_gain(elapsed_s, _ALONG_SIGHT_M / (_ALONG_SIGHT_M / _ALONG_SIGHT_S + norm(velocity)))
    error = camera.position + sight - stance.root
    error_along = sight * (dot(error, sight) / (dot(sight, sight) + 1e-9))
    stance.root += error * across_gain + error_along * (along_gain - across_gain)


def _find_floor(
    stance: Stance,
    camera: CameraPlacement,
    resting_height: Array,
    any_contact: Array,
    elapsed_s: Array,
    triangulation: float,
) -> None:
    """The floor stays at Y = 0, so it is the body and the camera that rise or sink, together."""
    stance.flight_s = (stance.flight_s + elapsed_s) * (any_contact <= _AIRBORNE_BELOW)
    depth_below_floor = resting_height - stance.root[:, 1:2]
    gain = smoothing_gain(elapsed_s, _FLOOR_S + triangulation * _TRIANGULATED_FLOOR_S)
    rising_gain = gain * (2 - gain)  # that of two steps: nothing may stay under the floor
    sinking_gain = gain * np.maximum(any_contact * any_contact, stance.flight_s > _LONGEST_FLIGHT_S)
    rise = depth_below_floor * np.where(depth_below_floor > 0, rising_gain, sinking_gain)
    stance.root[:, 1:2] += rise
    camera.position[:, 1:2] += rise
