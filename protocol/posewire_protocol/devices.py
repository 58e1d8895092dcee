"""Where a headset and its controllers sit on the body. Arrays hold the head, the left hand and the right, in order.

A row is x, y, z and a quaternion, as WebXR gives them: the viewer looks along its -Z, and a grip points its -Z along
the thumb and its +Y up the forearm. A row of NaN is a device that is not tracked.
"""

import numpy as np
from numpy.typing import ArrayLike

from posewire_protocol.arrays import Array, apply, norm
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS, pair

WORN_ON = np.array([JOINTS.index("Head"), *pair("Hand")])
_FURTHEST_M = 1e4  # beyond any play space; a larger number is in another unit
_QUATERNION_TOLERANCE = 0.1  # how far from one its length may be

# Where each device sits in its joint's frame: between the eyes, and in the fists.
MOUNT_OFFSETS_M = np.array([(0, 0.025, 0.09), (0.07, -0.02, 0), (-0.07, -0.02, 0)])
# Each device's axes as columns, in its joint's frame. Each matrix is its own inverse.
MOUNT_AXES = np.array(
    [[(-1, 0, 0), (0, 1, 0), (0, 0, -1)], [(0, -1, 0), (-1, 0, 0), (0, 0, -1)], [(0, 1, 0), (1, 0, 0), (0, 0, -1)]],
    float,
)


def checked_devices(t: float, head: ArrayLike, left: ArrayLike | None, right: ArrayLike | None) -> Array:
    """A caller's devices at one moment, as (3, 7)."""
    try:
        rows = np.array([(np.nan,) * 7 if row is None else row for row in (head, left, right)], float).reshape(3, 7)
    except (TypeError, ValueError):
        raise InputError("each device must be seven numbers: x, y, z and a quaternion's x, y, z, w") from None
    lost = np.isnan(rows).any(1) | ~rows[:, 3:].any(1)
    if lost[0] or not np.isfinite(t):
        raise InputError("devices need a finite time and the head's pose")
    rows[lost] = np.nan
    if np.nanmax(np.abs(rows)) > _FURTHEST_M or np.nanmax(np.abs(norm(rows[:, 3:]) - 1)) > _QUATERNION_TOLERANCE:
        raise InputError("each device must be a position in metres, and then a quaternion of length one")
    return rows


def joints_from_rows(rows: Array) -> tuple[Array, Array]:
    """The positions (*, 3, 3) and world rotations (*, 3, 3, 3) of the joints under devices at `rows` (*, 3, 7)."""
    rotations = matrix_from_xyzw(rows[..., 3:]) @ MOUNT_AXES
    return rows[..., :3] - apply(rotations, MOUNT_OFFSETS_M), rotations


def rows_from_joints(positions: Array, rotations: Array) -> Array:
    """The reverse."""
    return np.concatenate([positions + apply(rotations, MOUNT_OFFSETS_M), xyzw_from_matrix(rotations @ MOUNT_AXES)], -1)
