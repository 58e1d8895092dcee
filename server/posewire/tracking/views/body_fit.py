"""Fit one body to the rays of several cameras.

The prior is the mean of the cameras' lifted bodies, each bone weighed by how well it is seen, with most of the last
frame's correction. One Gauss-Newton step of `body_model` then draws the joints towards their rays. If it leaves some
far off, it is solved again with less weight on those, so that a stray keypoint is left out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posewire.tracking.observation import Source
from posewire.tracking.views import body_model as model
from posewire.tracking.views import joint_rays
from posewire.tracking.views.body_model import PROPORTIONS, ROOT, ROTATIONS, Body
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, apply, dot, unit
from posewire_protocol.rotations import matrix_from_xyzw, xyzw_from_matrix

# Standard deviations.
_RAY_M = 0.014
_RAY_IN_PICTURES_M = 0.026  # our own detector is known to be less exact
_RAY_M_PER_S = 0.15  # is added for a ray's age
_ROOT_M = 0.1
_PROPORTION = 0.03
_OUTLIER_M = 0.04  # a ray that the body still misses by more loses weight with the square of that

_CORRECTION_MEMORY_S = 0.1
_ROOT_MEMORY_S = 0.5
_STALE_S = 0.06  # a lifted body of this age has half the weight
_UNSEEN_WEIGHT = 0.05  # of a lifted bone whose end is out of view

_PRIOR = np.empty(model.UNKNOWNS)
_PRIOR[ROOT] = _ROOT_M
_PRIOR[ROTATIONS] = np.repeat([deviation for _, deviation in model.PARTS], 3)
_PRIOR[PROPORTIONS] = _PROPORTION
_PRIOR_INFORMATION = np.diag(1 / _PRIOR**2)
_MEMORY_S = np.full(model.UNKNOWNS, _CORRECTION_MEMORY_S)
_MEMORY_S[ROOT] = _ROOT_MEMORY_S
_IDENTITY = np.eye(3)


def _shown_by() -> Array:
    """(22, 13): which measured joints show each joint's rotation. They are the nearest beyond it, or else before it."""
    chains = skeleton.ancestry()
    steps = np.abs(chains[:, None] - chains[joint_rays.JOINTS]).sum(2)
    is_beyond = (chains[joint_rays.JOINTS].T > 0) & (steps > 0)
    steps = np.where(is_beyond.any(1, keepdims=True) & ~is_beyond, np.inf, steps)
    is_nearest = steps == steps.min(1, keepdims=True)
    return is_nearest / is_nearest.sum(1, keepdims=True)


_SHOWN_BY = _shown_by()


class Evidence(NamedTuple):
    """What one camera says of the present moment, in the leading camera's frame."""

    rotations: Array  # (22, 3, 3) of its lifted body
    joints: Array  # (13, 3) a point on each ray
    rays: Array  # (13, 3) their directions
    weights: Array  # (13,)
    trust: float  # from 0 to 1, as the camera fades in and out
    error_m: float  # the usual one, across the rays
    freshness: float  # of the lifted body


class BodyFit:
    def __init__(self) -> None:
        self._correction = np.zeros(model.UNKNOWNS)  # from the lifted bodies to the last fitted one

    def change_frame(self, rotation: Array) -> None:
        self._correction[: ROTATIONS.stop] = (self._correction[: ROTATIONS.stop].reshape(-1, 3) @ rotation.T).ravel()

    def fit(
        self, evidence: Sequence[Evidence], root: Array, proportions: Array, strength: float, elapsed_s: float
    ) -> Body:
        """The leading camera's evidence comes first, and `root` is its own. At `strength` 0, no ray counts."""
        self._correction *= np.exp(-elapsed_s / _MEMORY_S)
        self._correction[PROPORTIONS] = 0  # `bone_lengths` remembers those
        prior = Body(root, _mean_rotations(evidence), proportions).changed_by(self._correction)

        rays = np.array([own.rays for own in evidence])
        across = _IDENTITY - rays[..., None] * rays[..., None, :]
        misses = np.array([own.joints for own in evidence]) - model.predict(prior)
        weights = np.array([own.weights * (min(own.trust, strength) / own.error_m) ** 2 for own in evidence])
        jacobian = np.ascontiguousarray(model.jacobian(prior))

        change = _solve(jacobian, across, misses, weights)
        left = apply(across, misses - jacobian @ change)
        excess = np.vecdot(left, left) * (weights > 0) / _OUTLIER_M**2
        if excess.max() > 1:
            change = _solve(jacobian, across, misses, weights / np.maximum(excess, 1))
        self._correction += change
        return prior.changed_by(change)


def ray_error_m(source: int, age_s: float) -> float:
    return (_RAY_IN_PICTURES_M if source == Source.PICTURE else _RAY_M) + _RAY_M_PER_S * age_s


def freshness(age_s: float) -> float:
    """The weight of what a camera lifted this long ago."""
    return 1 / (1 + (age_s / _STALE_S) ** 2)


def _solve(jacobian: Array, across: Array, misses: Array, weights: Array) -> Array:
    information = across * weights[..., None, None]  # (cameras, 13, 3, 3)
    transposed = jacobian.reshape(-1, model.UNKNOWNS).T
    normal = transposed @ (information.sum(0) @ jacobian).reshape(-1, model.UNKNOWNS) + _PRIOR_INFORMATION
    return np.linalg.solve(normal, transposed @ apply(information, misses).sum(0).ravel())


def _mean_rotations(evidence: Sequence[Evidence]) -> Array:
    xyzw = xyzw_from_matrix(np.array([own.rotations for own in evidence]))
    visibility = np.array([own.weights for own in evidence]) @ _SHOWN_BY.T + _UNSEEN_WEIGHT
    trusts = np.array([[own.trust * own.freshness] for own in evidence])
    weights = np.copysign((visibility * trusts)[..., None], dot(xyzw, xyzw[0]))  # q and -q are the same rotation
    return matrix_from_xyzw(unit((xyzw * weights).sum(0)))
