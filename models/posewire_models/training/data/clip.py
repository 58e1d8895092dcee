"""A piece of motion on the standard skeleton, with what training needs to know about its feet."""

from dataclasses import dataclass

import numpy as np

from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.rotations import matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import FLESH, JOINTS, lowest_point, pair

RATE = 60  # frames a second
FEET = pair("Foot") + pair("Toes")  # the joints that have a contact label
_STILL_SPEED_M_S = 0.25
_SPEED_FRAMES = 3  # on each side of the frame whose speed is measured
_CONTACT_HEIGHT_M = 0.15  # generous, since floors in motion capture are uneven
_ANKLE_TO_SHOULDER = [
    JOINTS.index(name) for name in ("LeftFoot", "LeftLowerLeg", "Spine", "Chest", "UpperChest", "LeftShoulder")
]


@dataclass(frozen=True)
class TrainingClip:
    xyzw: Array  # (frames, 22, 4) local rotations
    root: Array  # (frames, 3)
    clearance: Array  # (frames,) height of the body's lowest point
    contacts: Array  # (frames, 4) 1 where that joint of FEET is planted
    proportions: Array  # (9,) of the person who moved
    knee_slack: float = 0.0  # radians by which this person's recorded knees never straighten

    def posed(self, frames: slice = slice(None)) -> tuple[Array, Array]:
        """World rotations (frames, 22, 3, 3) and positions (frames, 22, 3)."""
        world = skeleton.world_from_local(matrix_from_xyzw(self.xyzw[frames]))
        return world, skeleton.positions(world, skeleton.offsets_for(self.proportions)) + self.root[frames, None]


def is_still(points: Array) -> Array:
    """For each of the points (frames, points, 3), judged over a tenth of a second."""
    span = 2 * _SPEED_FRAMES
    padded = np.pad(points, ((_SPEED_FRAMES, _SPEED_FRAMES), (0, 0), (0, 0)), mode="reflect", reflect_type="odd")
    return norm(padded[span:] - padded[:-span])[..., 0] * RATE / span < _STILL_SPEED_M_S


def make_clip(world: Array, joints: Array, proportions: Array, knee_slack: float = 0.0) -> TrainingClip:
    """From world rotations (frames, 22, 3, 3) and positions (frames, 22, 3)."""
    contacts = is_still(joints[:, FEET]) & (joints[:, FEET, 1] < FLESH[FEET] + _CONTACT_HEIGHT_M)
    clearance = np.where(contacts.any(1), 0, np.maximum(lowest_point(joints), 0))
    return TrainingClip(
        xyzw=xyzw_from_matrix(skeleton.local_from_world(world)).astype(np.float32),
        root=joints[:, 0].astype(np.float32),
        clearance=clearance.astype(np.float32),
        contacts=contacts.astype(np.float32),
        proportions=proportions.astype(np.float32),
        knee_slack=knee_slack,
    )


def standard_size(proportions: Array) -> Array:
    """The factor (*, 1) that gives a body the standard length from ankle to shoulder. One camera cannot see size."""
    lengths = np.abs(skeleton.offsets_for(proportions)[..., _ANKLE_TO_SHOULDER, 1]).sum(-1, keepdims=True)
    return np.abs(skeleton.OFFSETS[_ANKLE_TO_SHOULDER, 1]).sum() / lengths
