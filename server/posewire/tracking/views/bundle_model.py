"""What a camera should see of a point in the rig, and how that changes with the camera's unknowns.

A measured joint is compared with a point in three ways: twice across its ray, in metres at its own depth, and once in
depth. The lifter knows a joint's depth from the body's centre far better than the centre's own. So each moment has one
more point, the centre, whose depth is compared as it is, and the joints' depths are measured from it.

A small change of a camera's eight unknowns is (ω, Δc, ζ, Δclock). Its rotation R becomes R exp(ω), it moves by Δc along
its own axes, and its focal length grows by the factor exp(ζ).
"""

import numpy as np

from posewire.tracking.views.placement import Placement
from posewire_protocol.arrays import Array, cross
from posewire_protocol.rotations import matrix_from_rotvec

ROTATION = slice(0, 3)
SHIFT = slice(3, 6)
ZOOM = 6
CLOCK = 7
UNKNOWNS = 8

CENTRE = -1  # among a moment's points


def changed(placement: Placement, change: Array) -> Placement:
    return Placement(
        placement.rotation @ matrix_from_rotvec(change[ROTATION]),
        placement.position + placement.rotation @ change[SHIFT],
        placement.clock_s + change[CLOCK].item(),
    )


def with_centre(joints: Array) -> Array:
    """(*, 13, 3) to (*, 14, 3)."""
    return np.concatenate([joints, joints.mean(-2, keepdims=True)], -2)


def residual(measured: Array, points: Array) -> Array:
    """The measured joints less the points. Both are (*, 14, 3), in the camera's frame."""
    misses = measured - points * (measured[..., 2:] / points[..., 2:])
    misses[..., 2] = measured[..., 2] - points[..., 2]
    misses[..., :CENTRE, 2] -= misses[..., CENTRE:, 2]
    return misses


def by_point(measured: Array, points: Array) -> Array:
    """The derivative (*, 14, 3, 3) of what is predicted, by each point's own place in the camera's frame."""
    ratio = measured[..., 2] / points[..., 2]
    derivative = np.zeros((*points.shape, 3))
    derivative[..., 0, 0] = derivative[..., 1, 1] = ratio
    derivative[..., :2, 2] = points[..., :2] * (-ratio / points[..., 2])[..., None]
    derivative[..., 2, 2] = 1
    return derivative


def by_camera(measured: Array, velocities: Array, points: Array) -> Array:
    """The derivative (*, 14, 3, 8) of the residual by the camera's unknowns, negated as `by_point` is."""
    projection = by_point(measured, points)
    derivative = np.empty((*points.shape, UNKNOWNS))
    derivative[..., ROTATION] = cross(projection, points[..., None, :])  # exp(-ω) p is about p + p × ω
    derivative[..., SHIFT] = -projection
    # By the points, since the measurements' own noise would always ask for a longer lens, which shrinks it.
    derivative[..., :2, ZOOM] = points[..., :2] * (measured[..., 2:] / points[..., 2:])
    derivative[..., 2, ZOOM] = -points[..., CENTRE:, 2]
    derivative[..., CLOCK] = velocities
    derivative[..., :2, CLOCK] -= measured[..., :2] * (velocities[..., 2:] / measured[..., 2:])
    derivative[..., :CENTRE, 2, :] -= derivative[..., CENTRE:, 2, :]
    return derivative
