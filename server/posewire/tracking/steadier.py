"""Take the last shake out of joint rotations without delaying steady movement.

It is an alpha-beta filter on quaternions: each frame is blended with where the ones before it were heading. Real
movement builds up over several frames, and a detector's blunder comes at once. So a frame counts for less the more its
surprise, the joints' mean distance from where they were heading, exceeds that of the frames before.
"""

import numpy as np

from posewire.tracking.averages import gain
from posewire_protocol.arrays import Array, dot, norm
from posewire_protocol.rotations import matrix_from_xyzw, xyzw_from_matrix
from posewire_protocol.skeleton import JOINTS

STATE = [("xyzw", float, (len(JOINTS), 4)), ("turning", float, (len(JOINTS), 4)), ("usual_surprise", float, (1, 1))]
_MEMORY_S = np.array([0.025, 0.05])[:, None, None, None]  # of the rotations and their speed, and of the surprise
_LEAD_S = 0.004  # makes up for the filter's own delay when speed changes
_GROWTH, _GROWTH_IN_PICTURES = 6.0, 1.5  # of the surprise, beyond which a frame is discounted
_MEAN = np.full((1, len(JOINTS)), 1 / len(JOINTS))


def steady(state: Array, rotations: Array, elapsed_s: Array, is_first: Array, is_picture: Array) -> Array:
    """(people, joints, 3, 3) in and out. Our own detector, behind a picture, is known to blunder."""
    seen, elapsed_s = xyzw_from_matrix(rotations), elapsed_s[:, None]
    xyzw, turning, usual = state["xyzw"], state["turning"], state["usual_surprise"]
    if np.count_nonzero(is_first):
        xyzw[is_first], turning[is_first], usual[is_first] = seen[is_first], 0, 0.02
    follow, learn = gain(elapsed_s, _MEMORY_S)
    xyzw += turning * elapsed_s
    error = np.copysign(1, dot(seen, xyzw)) * seen - xyzw
    surprise = _MEAN @ norm(error) + 1e-9
    growth = np.where(is_picture, _GROWTH_IN_PICTURES, _GROWTH)[:, None, None]
    trust = np.minimum(1, (growth * usual + (0.001 + 1.5 * elapsed_s * elapsed_s)) / surprise)
    usual += (trust * surprise - usual) * learn
    follow *= trust
    xyzw += error * follow
    turning += error * (follow * follow / elapsed_s)
    return matrix_from_xyzw(xyzw + turning * _LEAD_S)
