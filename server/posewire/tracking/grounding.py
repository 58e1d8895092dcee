"""Stand bodies from the camera's frame on the world's floor."""

import numpy as np

from posewire.tracking import feet
from posewire.tracking.averages import gain
from posewire.tracking.bending import bend_limbs
from posewire.tracking.estimator import Estimate
from posewire_protocol import limbs, skeleton
from posewire_protocol.arrays import Array, apply, cross, dot, norm, unit

# The camera's place in the world moves as we learn where the floor is.
STATE = [("root", float, 3), ("camera", float, 3), ("turn", float, (3, 3)), ("flight_s", float, 1), *feet.STATE]
ACROSS_S = 0.1  # how quickly the root follows what is seen across the line of sight
ALONG_S = 1.5  # and along it, where one camera is much less sure
ALONG_M = 0.2  # or over this much travel, if that comes sooner
FLOOR_S = 0.08  # how quickly the floor comes to a planted foot
_LONGEST_FLIGHT_S = 0.7  # nobody jumps for longer, so after this the floor must be higher than we thought
_CROSS_BACK = cross(np.eye(3), np.array([0, 1e-3, 1]))


def world_from_camera(up: Array) -> Array:
    """The rotations (people, 3, 3) that put `up` on +Y and the camera towards +Z."""
    right = unit(up @ _CROSS_BACK)
    return np.concatenate([right, up, cross(right, up)], 1).reshape(-1, 3, 3)


def ground(state: Array, estimate: Estimate) -> tuple[Array, Array, Array]:
    """Each person's root, world rotations and chances that the feet are planted. `state` holds their physique too."""
    body, elapsed_s, offsets, root = estimate.body, estimate.elapsed_s, state["offsets"], state["root"]
    turn = world_from_camera(estimate.up)
    world = turn[:, None] @ body.rotations
    joints = skeleton.positions(world, offsets)
    ends = joints.take(limbs.END, 1)
    standing = -skeleton.lowest_point(joints)[:, None]  # the hips' height if the body touches the floor
    in_camera = body.root * state["scale"]
    sight = apply(turn, in_camera)
    if np.count_nonzero(estimate.is_first):
        _start(state, estimate, turn, sight, standing)
    state["camera"] += apply(state["turn"], in_camera) - sight  # a better up turns the world about the person
    state["turn"] = turn
    moving_s = elapsed_s * ~estimate.is_first[:, None]
    _move(state, sight, apply(turn, body.velocity) * state["scale"], ends[:, limbs.LEGS], moving_s)
    _find_floor(state, standing, np.maximum(body.contacts.max(1, keepdims=True), ~estimate.sees_feet), moving_s)

    contacts, hips = body.contacts[:, :2], root[:, None]
    ends[:, limbs.LEGS] = feet.hold(state, hips + ends[:, limbs.LEGS], contacts * estimate.sees_feet, elapsed_s) - hips
    bend_limbs(world, joints, ends, offsets)
    return root.copy(), world, contacts


def _start(state: Array, estimate: Estimate, turn: Array, sight: Array, standing: Array) -> None:
    """The first person starts at the origin, and later ones where they are seen. A turned phone moves nobody."""
    first = estimate.is_first
    root = np.where(estimate.is_new_camera[:, None], state["root"], state["camera"] + sight)
    root[:, 1:2] = standing
    for name, value in {"root": root, "camera": root - sight, "turn": turn, "flight_s": 0 * standing}.items():
        state[name][first] = value[first]
    feet.let_go(state, first)


def _move(state: Array, sight: Array, velocity: Array, ankles: Array, elapsed_s: Array) -> None:
    """Carry the root on by its velocity, then draw it towards the planted feet and towards where it is seen."""
    root, planted, across = state["root"], state["planted"], gain(elapsed_s, ACROSS_S)
    root += velocity * elapsed_s
    pull = ((state["ankles"] - ankles - root[:, None]) * planted).sum(1)
    root += pull * (across / np.maximum(planted[:, 0] + planted[:, 1], 1))
    along = gain(elapsed_s, ALONG_M / (ALONG_M / ALONG_S + norm(velocity)))
    error = state["camera"] + sight - root
    root += error * across + sight * (dot(error, sight) / (dot(sight, sight) + 1e-9) * (along - across))


def _find_floor(state: Array, standing: Array, contact: Array, elapsed_s: Array) -> None:
    state["flight_s"] = flight_s = (state["flight_s"] + elapsed_s) * (contact <= 0.5)
    height, share = state["root"][:, 1:2], gain(elapsed_s, FLOOR_S)
    gap = standing - height
    lift = gap * share * np.where(gap > 0, 2 - share, np.maximum(contact * contact, flight_s > _LONGEST_FLIGHT_S))
    height += lift
    state["camera"][:, 1:2] += lift
