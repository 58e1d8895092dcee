"""Film motion with random cameras and detectors, giving the lifter's inputs and the truth for its outputs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from posewire_models import inputs, markers
from posewire_models.inputs import POINTS
from posewire_models.training.data import blazepose_errors, detector_errors
from posewire_models.training.data.cameras import choose_cameras
from posewire_models.training.data.framing import BatchFraming, Edges, choose_framing
from posewire_models.training.data.headsets import simulate_devices
from posewire_models.training.data.hidden_legs import hide_legs
from posewire_models.training.data.noise import choice
from posewire_models.training.data.sampler import MotionBatch, Sampler
from posewire_protocol.arrays import Array, unit
from posewire_protocol.layouts import LAYOUTS

# The layouts left out have the same points as one of these.
_LAYOUT_CHANCES = {
    "blazepose33": 0.47,
    "coco17": 0.37,
    "h36m17": 0.07,
    "body25": 0.03,
    "halpe26": 0.03,
    "wholebody133": 0.03,
}
_HAS_POINT = {layout: np.isin(POINTS, LAYOUTS[layout]) for layout in _LAYOUT_CHANCES}

# Other layouts than BlazePose's have exact points, plain noise, or a realistic detector's, in that order.
_EXACT_FRACTION = 0.3
_REALISTIC_FRACTION = 0.35
_NOISE_LOG_SPREAD = 0.3
_IMITATED_CHANCE = 0.8  # that BlazePose's layout has BlazePose's errors
_DEPTH_CHANCE = 0.85  # that those come with its depths
_NEAREST_M = 0.3  # nearer points are behind the lens, or as good as

# The chance that a detector guesses at hidden legs, and does not leave them out.
_BLAZEPOSE_GUESS_CHANCE = 0.75
_REALISTIC_GUESS_CHANCE = 0.3
_LEAST_CONFIDENCE = 0.1  # that the tracker passes on from other detectors than BlazePose

_GRAVITY_CHANCE = 0.25  # that the camera measures which way is up
_GRAVITY_ERROR_RAD = 0.015
_STEEPEST_SINE = 0.9  # looking further down than this, up has no side in the picture
_LOG_HISTORY_RANGE = (0, 2.5)  # an earlier sequence stands for up to twelve like it


class LifterBatch(NamedTuple):
    """Float32, in the camera's frame. Tensors lead with (batch, time), but for `history`."""

    # As `posewire_models.inputs` describes them.
    points: Tensor
    context: Tensor
    devices: Tensor
    history: Tensor  # (batch, batch): how many times over each sequence has watched each earlier one of its person
    # The truth, as in `BodyPrediction`.
    rotations: Tensor
    joints: Tensor
    proportions: Tensor
    root: Tensor
    velocity: Tensor
    up: Tensor
    contacts: Tensor

    def to(self, device: torch.device) -> "LifterBatch":
        return LifterBatch(*(tensor.to(device) for tensor in self))


@dataclass(frozen=True)
class _SimulatedKeypoints:
    points: Array  # (batch, time, 27, 4)
    layout: Array  # (batch,) names
    has_depth: Array  # (batch,)


def film(rng: Generator, sampler: Sampler, batch: int, frames: int, framing_kind: str | None = None) -> LifterBatch:
    """Random sequences, framed in every way or only as one of `framing.KINDS`."""
    framing = choose_framing(rng, batch, framing_kind)
    motion = sampler.draw(rng, batch, frames, framing.is_calm)
    camera_to_world, camera_position = choose_cameras(rng, motion.joints, framing)
    rotations = camera_to_world.swapaxes(1, 2)[:, None, None] @ motion.world
    joints = (motion.joints - camera_position[:, None, None]) @ camera_to_world[:, None]
    up = np.repeat(camera_to_world[:, None, 1], frames, 1)
    detections = _detect(rng, motion, framing, rotations, joints, up[:, 0])
    arrays = {
        "points": detections.points,
        "context": _context(rng, motion.time, up, detections),
        "devices": simulate_devices(rng, motion, framing, rotations, joints),
        "history": _history(rng, motion.person),
        "rotations": rotations,
        "joints": joints - joints[:, :, :1],
        "proportions": np.repeat(motion.proportions[:, None], frames, 1),
        "root": joints[:, :, 0],
        "velocity": motion.velocity @ camera_to_world,
        "up": up,
        "contacts": motion.contacts,
    }
    return LifterBatch(**{name: torch.from_numpy(array.astype(np.float32)) for name, array in arrays.items()})


def _detect(
    rng: Generator, motion: MotionBatch, framing: BatchFraming, rotations: Array, joints: Array, up: Array
) -> _SimulatedKeypoints:
    """What a random detector says of each sequence. One person's sequences have one layout and quality."""
    time = motion.time
    batch = len(time)
    layout = choice(rng, _LAYOUT_CHANCES, (batch,))[motion.person]
    is_blazepose = layout == "blazepose33"
    quality = rng.random(batch)[motion.person]
    is_realistic = is_blazepose | (quality > 1 - _REALISTIC_FRACTION)
    is_noisy = is_realistic | (quality > _EXACT_FRACTION)
    noise_level = is_noisy * np.exp(rng.normal(0, _NOISE_LOG_SPREAD, batch))
    at_joint_centres = ~is_realistic & (layout != "h36m17")
    exact = markers.for_random_people(rng, rotations, joints, motion.person, layout, at_joint_centres)

    detected = np.empty_like(exact)
    confidence = np.zeros(exact.shape[:-1])
    depth = np.zeros(exact.shape[:-1])
    imitated = is_blazepose & (rng.random(batch) < _IMITATED_CHANCE)
    if imitated.any():
        imitation = blazepose_errors.imitate(rng, time[imitated], exact[imitated], rotations[imitated])
        detected[imitated], confidence[imitated], depth[imitated] = imitation
    others = ~imitated
    detected[others], confidence[others] = detector_errors.add_noise(
        rng, time[others], exact[others], noise_level[others], is_realistic[others]
    )
    detected, confidence = detector_errors.add_outliers(rng, time, detected, confidence, is_realistic)

    edges = Edges(rng, framing, exact, up)
    guesses = rng.random(batch) < np.where(
        is_blazepose, _BLAZEPOSE_GUESS_CHANCE, _REALISTIC_GUESS_CHANCE * is_realistic
    )
    detected, confidence, depth = hide_legs(rng, time, edges, exact, (detected, confidence, depth), guesses)
    confidence *= is_blazepose[:, None, None] | (confidence >= _LEAST_CONFIDENCE)

    distance = -detected[..., 2]
    plane = detected[..., :2] / np.maximum(distance[..., None], _NEAREST_M)
    is_present = np.array([_HAS_POINT[name] for name in layout])[:, None] & (confidence > 0) & (distance > _NEAREST_M)
    is_present &= edges.in_picture(detected)
    has_depth = imitated & (rng.random(batch) < _DEPTH_CHANCE)
    depth *= has_depth[:, None, None]
    points = np.concatenate([plane, confidence[..., None], depth[..., None]], -1) * is_present[..., None]
    return _SimulatedKeypoints(points, layout, has_depth)


def _context(rng: Generator, time: Array, up: Array, detections: _SimulatedKeypoints) -> Array:
    batch = len(time)
    has_gravity = (rng.random((batch, 1, 1)) < _GRAVITY_CHANCE) & (np.abs(up[:, :1, 2:]) < _STEEPEST_SINE)
    measured_up = unit(up + rng.normal(0, _GRAVITY_ERROR_RAD, (batch, 1, 3)))
    context = np.zeros((*time.shape, inputs.CONTEXT_SIZE))
    context[..., inputs.UP_HINT] = np.where(has_gravity, measured_up, (0, 1, 0))
    context[..., inputs.UP_IS_MEASURED] = has_gravity[..., 0]
    context[..., inputs.HAS_DEPTH] = detections.has_depth[:, None]
    for layout, flag in inputs.LAYOUT_FLAG.items():
        context[..., flag] = detections.layout[:, None] == layout
    context[..., inputs.TIME_STEP] = np.diff(time, axis=1, prepend=0)
    return context


def _history(rng: Generator, person: Array) -> Array:
    """A sequence lasts a second, in which one view hides some bones. This stands for the minutes before it."""
    is_earlier = np.tril(person[:, None] == person, -1)
    return is_earlier * np.exp(rng.uniform(*_LOG_HISTORY_RANGE, is_earlier.shape))
