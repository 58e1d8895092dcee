"""What any 2D detector gets wrong: bias, drift and jitter, hidden and swapped limbs, and dropouts.

Points are (batch, time, 27, 3), in metres in the camera's frame.
"""

import numpy as np
from numpy.random import Generator

from posewire_models.inputs import MIRROR, POINTS, sided
from posewire_models.training.data.noise import choice, drift, intervals, rate_of_change
from posewire_protocol.arrays import Array, dot, norm, unit

_HIPS = sided("hip")
_SHOULDERS = sided("shoulder")
_HANDS = sided("wrist", "index", "pinky")
_FEET = sided("ankle", "heel", "big_toe")
_LEGS = sided("knee") + _FEET
_LIMBS = sided("knee", "elbow") + _FEET + _HANDS
_FACE = [POINTS.index("nose"), *sided("eye", "ear")]
_PARENT_PART = {
    "elbow": "shoulder",
    "wrist": "elbow",
    "index": "wrist",
    "pinky": "wrist",
    "knee": "hip",
    "ankle": "knee",
    "heel": "ankle",
    "big_toe": "ankle",
}

# A limb point is hidden when it lies behind the trunk, or behind its twin on the other side.
_TRUNK_RADIUS_M = 0.2
_LIMB_RADIUS_M = 0.16
_TRUNK_AND_HEAD = 1.3  # their length, in trunks
_WHOLLY_BEHIND_M = 0.12

# Standard deviations at a noise level of 1.
_BIAS_M = 0.009
_DRIFT_M = 0.009
_JITTER_M = 0.0045
_BIAS_TIME_SCALE_S = 3.0
_DRIFT_TIME_SCALES_S = (0.08, 0.4)
_LOG_SPREAD = 0.3  # of each of the three, between sequences

# What adds to a point's difficulty, which multiplies its drift and jitter and lowers its confidence.
_DIFFICULTY_WHEN_HIDDEN = 2
_DIFFICULTY_PER_M_S = 0.12
_FASTEST_M_S = 6
_DIFFICULTY_BY_CHANCE = 0.6

_DROPOUT_RATES = {0.0: 0.25, 0.12: 0.6, 0.3: 0.15}  # a point's chance of a dropout, and how common that is
_DROPOUT_S = 0.3
_THRESHOLD_CHANCE = 0.3  # that a detector leaves out the points below this confidence
_THRESHOLD = 0.5

_MISPLACED_CHANCE = 0.02  # for each point in a sequence
_MISPLACED_S = 0.25
_MISPLACED_M = 0.1
_MOST_CONFIDENCE_LOST = 0.6  # by a misplaced point
_SWAP_CHANCE = 0.05
_SWAP_S = 0.12


def _limb_chains() -> Array:
    """(27, 27): 1 where the column's point is the row's, or lies between it and the hips."""
    chains = np.eye(len(POINTS), dtype=np.float32)
    for part, parent in _PARENT_PART.items():
        chains[sided(part)] += chains[sided(parent)]
    chains[_FACE[1:], _FACE[0]] = 1
    return chains


def _group_mixing() -> Array:
    """(27, 27): mixes independent errors so that the points of a face, a hand or a foot go wrong together."""
    mixing = np.eye(len(POINTS), dtype=np.float32)
    for leader, *followers in (_FACE, _HANDS[::2], _HANDS[1::2], _FEET[::2], _FEET[1::2]):
        mixing[followers, followers] = 0.55  # with the next, this keeps the variance at about one
        mixing[followers, leader] = 0.85
    mixing[_FACE] *= 0.6  # faces are found more exactly than limbs
    return mixing


_LIMB_CHAINS = _limb_chains()
_GROUP_MIXING = _group_mixing()


def self_occlusion(points: Array) -> Array:
    """From 0 to 1 (batch, time, 27): how well the trunk or the nearer limb hides each point from the camera."""
    hips = points[:, :, _HIPS].mean(2, keepdims=True)
    spine = points[:, :, _SHOULDERS].mean(2, keepdims=True) - hips
    line_of_sight = unit(hips)
    from_hips = points - hips
    from_spine = from_hips - spine * (dot(from_hips, spine) / dot(spine, spine)).clip(0, _TRUNK_AND_HEAD)
    from_twin = points - points[:, :, MIRROR]
    occlusion = np.zeros(points.shape[:-1], np.float32)
    for offset, radius_m in ((from_spine, _TRUNK_RADIUS_M), (from_twin, _LIMB_RADIUS_M)):
        behind_m = dot(offset, line_of_sight)
        beside_m = norm(offset - line_of_sight * behind_m)
        overlap = (2 * (1 - beside_m / radius_m)).clip(0, 1)  # whole within half the radius
        cover = overlap * (behind_m / _WHOLLY_BEHIND_M).clip(0, 1)
        occlusion[..., _LIMBS] = np.maximum(occlusion, cover[..., 0])[..., _LIMBS]
    return occlusion


def limb_drift(rng: Generator, time: Array, time_scale_s: float) -> Array:
    """Drift (batch, time, 27) that is partly common to the points along one limb."""
    return drift(rng, time, (len(POINTS),), time_scale_s) @ unit(_LIMB_CHAINS).T


def add_noise(rng: Generator, time: Array, points: Array, level: Array, is_realistic: Array) -> tuple[Array, Array]:
    """Displaced points and their confidence (batch, time, 27), from a detector that we do not know.

    `level` (batch,) scales the errors. In realistic sequences, hidden and fast points are worse and less confident.
    """
    batch = len(time)
    is_realistic = is_realistic[:, None, None]
    speed = norm(rate_of_change(points, time))[..., 0]
    difficulty = is_realistic * (
        _DIFFICULTY_WHEN_HIDDEN * self_occlusion(points)
        + _DIFFICULTY_PER_M_S * speed.clip(0, _FASTEST_M_S)
        + _DIFFICULTY_BY_CHANCE * limb_drift(rng, time, time_scale_s=0.4).clip(0)
    )

    def deviation(usual_m: float) -> Array:
        return (usual_m * level * np.exp(rng.normal(0, _LOG_SPREAD, batch))).astype(np.float32)[:, None, None, None]

    error = deviation(_DRIFT_M) * drift(rng, time, points.shape[2:], rng.uniform(*_DRIFT_TIME_SCALES_S, batch))
    error += deviation(_JITTER_M) * rng.standard_normal(points.shape, np.float32)
    error *= (1 + difficulty[..., None]).astype(np.float32)
    error += deviation(_BIAS_M) * drift(rng, time, points.shape[2:], _BIAS_TIME_SCALE_S)
    error = np.where(is_realistic[..., None], _GROUP_MIXING @ error, error)

    best_confidence = rng.uniform(0.75, 1.3, (batch, 1, 1)).clip(0, 1)
    lost_per_difficulty = rng.uniform(0.1, 0.35, (batch, 1, 1))
    confidence = np.where(is_realistic, (best_confidence - lost_per_difficulty * difficulty).clip(0.1, 1), 1)

    dropout_chance = choice(rng, _DROPOUT_RATES, (batch,)) * (level > 0)
    is_missing = intervals(rng, time, len(POINTS), dropout_chance, _DROPOUT_S)
    is_missing |= (confidence < _THRESHOLD) & (rng.random((batch, 1, 1)) < _THRESHOLD_CHANCE)
    return points + error, confidence * ~is_missing


def add_outliers(
    rng: Generator, time: Array, points: Array, confidence: Array, is_realistic: Array
) -> tuple[Array, Array]:
    """Now and then, in realistic sequences, put a limb somewhere else, often confidently, or swap the legs."""
    each_point = (len(time), 1, len(POINTS))
    is_misplaced = intervals(rng, time, len(POINTS), _MISPLACED_CHANCE * is_realistic, _MISPLACED_S)
    is_misplaced[..., _HIPS + _SHOULDERS] = False
    jumps = is_misplaced[..., None] * _MISPLACED_M * rng.standard_normal((*each_point, 3))
    points = points + _LIMB_CHAINS @ jumps.astype(np.float32)

    is_swapped = np.zeros(is_misplaced.shape, bool)
    is_swapped[..., _LEGS] = intervals(rng, time, 1, _SWAP_CHANCE * is_realistic, _SWAP_S)
    confidence = confidence * (1 - is_misplaced * rng.uniform(0, _MOST_CONFIDENCE_LOST, each_point))
    return np.where(is_swapped[..., None], points[:, :, MIRROR], points), confidence
