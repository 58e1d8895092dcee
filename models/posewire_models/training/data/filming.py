"""Film motion with random cameras, giving the lifter's inputs and the truth for its outputs."""

import numpy as np
from numpy.random import Generator

from posewire_models import inputs, markers
from posewire_models.inputs import POINTS
from posewire_models.training.data import faults
from posewire_models.training.data.blazepose_errors import imitate
from posewire_models.training.data.sampler import Motion
from posewire_protocol.arrays import Array, apply, norm, unit
from posewire_protocol.layouts import LAYOUTS
from posewire_protocol.rotations import matrix_from_euler, matrix_from_rotvec
from posewire_protocol.skeleton import JOINTS, pair

_LAYOUT_CHANCE = {"blazepose33": 0.47, "coco17": 0.37, "h36m17": 0.07, "body25": 0.03, "halpe26": 0.03}
_LAYOUT_CHANCE |= {"wholebody133": 0.03}  # the layouts left out have the same points as one of these
_NAMES = np.array(list(_LAYOUT_CHANCE))
_HAS_POINT = np.array([[point in LAYOUTS[name] for point in POINTS] for name in _LAYOUT_CHANCE])
_WORN = [JOINTS.index("Head"), *pair("Hand")]


def film(rng: Generator, motion: Motion) -> dict[str, Array]:
    """One batch, as float32 arrays named like the lifter's inputs and outputs, all in the camera's frame."""
    batch, frames = motion.time.shape
    camera_to_world, eye = choose_cameras(rng, motion.joints)
    world = camera_to_world.swapaxes(1, 2)[:, None, None] @ motion.world
    joints = (motion.joints - eye[:, None, None]) @ camera_to_world[:, None]
    up = np.repeat(camera_to_world[:, None, 1], frames, 1)

    layout = rng.choice(len(_NAMES), (batch,), p=list(_LAYOUT_CHANCE.values()))[motion.person]
    is_blazepose = _NAMES[layout] == "blazepose33"
    quality = rng.random((batch,))[motion.person]
    lifelike = is_blazepose | (quality > 0.65)
    level = np.where(lifelike | (quality > 0.3), np.exp(rng.normal(0, 0.3, batch)), 0)
    on_joints = ~lifelike & (_NAMES[layout] != "h36m17")
    exact = markers.for_random_people(rng, world, joints, motion.person, _NAMES[layout], on_joints)
    ours = is_blazepose & (rng.random(batch) < 0.92)
    seen, (confidence, depth) = np.empty_like(exact), np.zeros((2, *exact.shape[:-1]))
    if ours.any():
        seen[ours], confidence[ours], depth[ours] = imitate(rng, motion.time[ours], exact[ours], world[ours])
    rest = ~ours
    seen[rest], confidence[rest] = faults.scatter(rng, motion.time[rest], exact[rest], level[rest], lifelike[rest])
    seen, confidence = faults.blunder(rng, motion.time, seen, confidence, lifelike)
    plane = seen[..., :2] / np.maximum(-seen[..., 2:], 0.3)
    visible = _HAS_POINT[layout, None] & (confidence > 0) & (seen[..., 2] < -0.3) & _in_frame(rng, plane, lifelike)
    has_depth = ours & (rng.random(batch) < 0.8)
    depth *= has_depth[:, None, None]
    points = np.concatenate([plane, confidence[..., None], depth[..., None]], -1) * visible[..., None]

    context = np.zeros((batch, frames, inputs.CONTEXT_SIZE))
    measured = (rng.random((batch, 1, 1)) < 0.25) & (np.abs(up[:, :1, 2:]) < 0.9)
    context[..., inputs.UP_HINT] = np.where(measured, unit(up + rng.normal(0, 0.015, (batch, 1, 3))), (0, 1, 0))
    context[..., inputs.UP_IS_MEASURED] = measured[..., 0]
    context[..., inputs.HAS_DEPTH] = has_depth[:, None]
    for name, flag in inputs.LAYOUT_FLAG.items():
        context[..., flag] = _NAMES[layout, None] == name
    context[..., inputs.TIME_STEP] = np.diff(motion.time, axis=1, prepend=0)

    arrays = {
        "points": points,
        "context": context,
        "devices": _devices(rng, motion, world, joints),
        "met": _met_before(rng, motion.person),
        "rotations": world,
        "joints": joints - joints[:, :, :1],
        "proportions": np.repeat(motion.proportions[:, None], frames, 1),
        "root": joints[:, :, 0],
        "velocity": motion.velocity @ camera_to_world,
        "up": up,
        "contacts": motion.contacts,
    }
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def _met_before(rng: Generator, person: Array) -> Array:
    """(batch, batch): how many times over each sequence has seen each earlier one of the same person.

    A sequence lasts a second, in which one view hides some bones. This stands for the minutes that came before it.
    """
    return np.tril(person[:, None] == person, -1) * np.exp(rng.uniform(0, 2.5, (len(person), len(person))))


def choose_cameras(rng: Generator, joints: Array) -> tuple[Array, Array]:
    """Rotations (batch, 3, 3) and positions of cameras from the floor to the ceiling, roughly aimed at the body."""
    batch = len(joints)
    centre = joints.mean((1, 2))
    travel = norm((joints[:, :, 0] - centre[:, None]) * (1, 0, 1)).max((1, 2))
    distance = np.maximum(np.exp(rng.normal(1.2, 0.4, batch)), travel + 1.3)
    height = np.where(rng.random(batch) < 0.75, rng.uniform(0.3, 1.9, batch), rng.uniform(0.05, 3.2, batch))
    chest = joints[:, 0, pair("UpperArm")]
    facing = np.arctan2(chest[:, 1, 2] - chest[:, 0, 2], chest[:, 0, 0] - chest[:, 1, 0])
    yaw = facing + np.where(rng.random(batch) < 0.3, rng.normal(0, 0.7, batch), rng.uniform(-np.pi, np.pi, batch))
    eye = np.stack([centre[:, 0] + distance * np.sin(yaw), height, centre[:, 2] + distance * np.cos(yaw)], -1)
    pitch = np.arctan2(centre[:, 1] - height, distance) * rng.uniform(0.5, 1.1, batch) + rng.normal(0, 0.09, batch)
    roll = rng.normal(size=batch) * rng.choice([0.035, 0.25], batch, p=(0.8, 0.2))
    roll += np.pi / 2 * rng.choice(4, batch, p=(0.965, 0.015, 0.005, 0.015))  # a picture on its side
    angles = np.stack([yaw + rng.normal(0, 0.15, batch), pitch, roll], -1)
    return matrix_from_euler("YXZ", angles).astype(np.float32), eye.astype(np.float32)


def _in_frame(rng: Generator, plane: Array, lifelike: Array) -> Array:
    """Cut the legs, the head or one side off some sequences."""
    batch = len(plane)
    low, high = plane.min(2).mean(1), plane.max(2).mean(1)
    cut = (rng.random((2, batch, 2)) < [[(0.02, 0.16)], [(0.02, 0.04)]]) & lifelike[:, None]
    depth = rng.random((2, batch, 2)) * [[(0.35, 0.62)], [(0.35, 0.2)]] * (high - low)
    low, high = np.where(cut[0], low + depth[0], -np.inf), np.where(cut[1], high - depth[1], np.inf)
    return np.minimum(plane - low[:, None, None], high[:, None, None] - plane).min(-1) > 0


def _devices(rng: Generator, motion: Motion, world: Array, joints: Array) -> Array:
    """A headset and controllers on some sequences, imperfectly worn and imperfectly aligned with the camera."""
    time, batch = motion.time, len(motion.time)
    tracked = (rng.random((batch, 1, 1)) < 0.28) & (rng.random((batch, 1, 3)) < (1, 0.9, 0.9))
    tracked = tracked & ~faults.spells(rng, time, 3, 0.1, 0.5)
    tracked &= tracked[..., :1]
    misaligned = matrix_from_rotvec(rng.normal(0, 0.018, (batch, 1, 1, 3)))
    at = joints[:, :, _WORN] + rng.normal(0, 0.009, (batch, 1, 3, 3))
    offsets, scale = at - at[:, :, :1], rng.normal(1, 0.015, (batch, 1, 1, 1))
    offsets[:, :, 0] = inputs.HEAD_STRIDE_S * np.gradient(at[:, :, 0], axis=1) / np.gradient(time, axis=1)[..., None]
    first = np.ones_like(at[..., :1])
    first[:, :, :1] = motion.joints[:, :, _WORN[:1], 1:2] * scale / inputs.HEAD_HEIGHT_M
    axes = misaligned @ world[:, :, _WORN] @ matrix_from_rotvec(rng.normal(0, 0.1, (batch, 1, 3, 3)))
    return (
        np.concatenate([first, apply(misaligned, offsets) * scale, axes[..., 0], axes[..., 1]], -1) * tracked[..., None]
    )
