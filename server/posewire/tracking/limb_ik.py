"""Two-bone inverse kinematics (IK) for a whole body's arms and legs."""

import numpy as np

from posewire_protocol import limbs
from posewire_protocol.arrays import Array, apply, cross, dot, norm, unit

_CHAINS = np.stack([limbs.UPPER, limbs.LOWER, limbs.END])

# How the observed hinge axis is weighed against the expected one, by the cosine of the angle between them.
_OBSERVED_WEIGHT = 8  # at most: so the two count alike in a limb that is bent by an eighth of a radian
_IGNORED_BELOW = -0.25  # the limb is bent backwards, which no elbow or knee does
_TRUSTED_ABOVE = 0.25


def reach(world: Array, joints: Array, targets: Array, offsets: Array) -> None:
    """Rewrite the limbs' rotations in `world` (joints, 3, 3), so that the wrists and ankles are at `targets` (4, 3).

    `joints` are the positions that `world` gives now. Every elbow and knee becomes a hinge that bends one way.
    """
    chains = joints.take(_CHAINS, 1)
    lengths = norm(offsets.take(_CHAINS[1:], 1))
    bones = (chains[:, 1:] - chains[:, :-1]) / lengths
    hinges = _hinge_axes(world, upper=bones[:, 0], lower=bones[:, 1])
    upper, lower = limbs.reach(targets - chains[:, 0], hinges, lengths[:, 0], lengths[:, 1])
    world[:, limbs.UPPER] = upper
    world[:, limbs.LOWER] = lower


def _hinge_axes(world: Array, upper: Array, lower: Array) -> Array:
    """A bent limb's two bones show its axis. A straight limb's do not, so there the upper bone's twist decides."""
    expected = apply(world.take(limbs.UPPER, 1), limbs.HINGE)
    observed = cross(upper, lower)  # as long as the sine of the bend
    trust = (dot(unit(observed), expected) - _IGNORED_BELOW) * (_OBSERVED_WEIGHT / (_TRUSTED_ABOVE - _IGNORED_BELOW))
    return expected + np.minimum(np.maximum(trust, 0), _OBSERVED_WEIGHT) * observed
