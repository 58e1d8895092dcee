"""Bend a body's arms and legs to reach given places."""

import numpy as np

from posewire_protocol import limbs
from posewire_protocol.arrays import Array, apply, cross, dot, norm, unit

_CHAINS = np.stack([limbs.UPPER, limbs.LOWER, limbs.END])


def bend_limbs(world: Array, joints: Array, ends: Array, offsets: Array) -> None:
    """Rewrite the limbs' rotations in `world` (people, 22, 3, 3), whose `joints` they are, so that they reach `ends`
    (people, 4, 3), and so that elbows and knees are hinges that bend one way."""
    chains, lengths = joints.take(_CHAINS, 1), norm(offsets.take(_CHAINS[1:], 1))
    bones = (chains[:, 1:] - chains[:, :-1]) / lengths
    expected = apply(world.take(limbs.UPPER, 1), limbs.HINGE)
    bend = cross(bones[:, 0], bones[:, 1])  # the true axis, but short when straight
    agreement = np.minimum(np.maximum(16 * dot(unit(bend), expected) + 4, 0), 8)
    reached = limbs.reach(ends - chains[:, 0], expected + agreement * bend, lengths[:, 0], lengths[:, 1])
    world[:, limbs.UPPER], world[:, limbs.LOWER] = reached
