"""A headset and controllers on some sequences, imperfectly worn and imperfectly aligned with the camera."""

import numpy as np
from numpy.random import Generator

from posewire_models.inputs import pack_devices
from posewire_models.training.data.framing import BatchFraming
from posewire_models.training.data.noise import intervals, rate_of_change
from posewire_models.training.data.sampler import MotionBatch
from posewire_protocol.arrays import Array, apply
from posewire_protocol.rotations import matrix_from_rotvec
from posewire_protocol.skeleton import JOINTS, pair

_HEAD = JOINTS.index("Head")
_DEVICE_JOINTS = [_HEAD, *pair("Hand")]
_HEADSET_CHANCE = 0.27
_HEADLESS_PICTURE_HEADSET_CHANCE = 0.5  # a headset is what makes such a picture usable
_CONTROLLER_CHANCE = 0.9  # of each, with a headset
_DROPOUT_CHANCE = 0.1  # for each device in a sequence
_DROPOUT_S = 0.5

# Standard deviations: of the alignment between the headset's space and the camera's, then of how each device is worn.
_ALIGNMENT_ERROR_RAD = 0.018
_SCALE_ERROR = 0.015
_MOUNT_ERROR_M = 0.009
_MOUNT_ERROR_RAD = 0.1


def simulate_devices(
    rng: Generator, motion: MotionBatch, framing: BatchFraming, rotations: Array, joints: Array
) -> Array:
    """The lifter's `devices`, from the motion's joint rotations and positions in the camera's frame."""
    batch = len(motion.time)
    each_device = (batch, 1, len(_DEVICE_JOINTS))
    headset_chance = np.where(framing.has_top, _HEADLESS_PICTURE_HEADSET_CHANCE, _HEADSET_CHANCE)
    is_tracked = (rng.random(batch) < headset_chance)[:, None, None]
    is_tracked = is_tracked & (rng.random(each_device) < (1, _CONTROLLER_CHANCE, _CONTROLLER_CHANCE))
    is_tracked = is_tracked & ~intervals(rng, motion.time, len(_DEVICE_JOINTS), _DROPOUT_CHANCE, _DROPOUT_S)
    is_tracked &= is_tracked[..., :1]  # hands are placed relative to the head

    misalignment = matrix_from_rotvec(rng.normal(0, _ALIGNMENT_ERROR_RAD, (batch, 1, 1, 3)))
    positions = joints[:, :, _DEVICE_JOINTS] + rng.normal(0, _MOUNT_ERROR_M, (*each_device, 3))
    scale = rng.normal(1, _SCALE_ERROR, (batch, 1))
    positions = apply(misalignment, positions) * scale[..., None, None]
    mounts = matrix_from_rotvec(rng.normal(0, _MOUNT_ERROR_RAD, (*each_device, 3)))
    return pack_devices(
        positions,
        misalignment @ rotations[:, :, _DEVICE_JOINTS] @ mounts,
        head_velocity=rate_of_change(positions[:, :, 0], motion.time),
        head_height=motion.joints[:, :, _HEAD, 1] * scale,
        tracked=is_tracked,
    )
