"""Which moments of which clips the sampler draws, and how often."""

import numpy as np
from numpy.random import Generator

from posewire_models.training.data.activities import STRIDE, Activity, classify
from posewire_models.training.data.clip import RATE, TrainingClip
from posewire_protocol.arrays import Array
from posewire_protocol.rotations import matrix_from_xyzw
from posewire_protocol.skeleton import JOINTS, pair

_CAPTURED_CHANCES = {
    Activity.MOVING: 0.75,
    Activity.STANDING: 0.08,
    Activity.SITTING: 0.06,
    Activity.ON_FLOOR: 0.05,
    Activity.LYING: 0.06,
}
_CALM_CHANCES = {Activity.STANDING: 0.72, Activity.SITTING: 0.28}  # mostly standing, so that this is the guess
_SYNTHETIC_FRACTION = 0.27
_CALM_SYNTHETIC_FRACTION = 0.3
_SYNTHETIC_LYING_WEIGHT = 1.8  # capture has few people who lie down
_LENGTH_EXPONENT = -0.3  # so that a few long clips do not drown the rest
_RARITY_EXPONENT = 1.5
_RARITY_JOINTS = [
    *(JOINTS.index(name) for name in ("Spine", "Chest", "UpperChest")),
    *(joint for bone in ("UpperArm", "LowerArm", "UpperLeg", "LowerLeg") for joint in pair(bone)),
]
_RARITY_QUANTILE = 0.01
_MOST_REFERENCE_POSES = 4000


class Moments:
    """One for every STRIDE frames of each clip. Clips are numbered with the captured ones first."""

    def __init__(self, captured: list[TrainingClip], synthetic: list[TrainingClip]) -> None:
        activities = [classify(clip) for clip in captured + synthetic]
        counts = [len(of_clip) for of_clip in activities]
        self.activity = np.concatenate(activities)
        self.clip = np.repeat(np.arange(len(counts)), counts)
        self.frame = np.concatenate([np.arange(count) * STRIDE for count in counts])

        lengths = np.array([len(clip.root) for clip in captured])
        clip_weights = lengths**_LENGTH_EXPONENT * _rarity(captured) ** _RARITY_EXPONENT
        captured_weight = np.r_[clip_weights, np.zeros(len(synthetic))][self.clip]
        synthetic_weight = (self.clip >= len(captured)).astype(float)
        usual = _mixture(
            self._balanced(captured_weight, _CAPTURED_CHANCES),
            synthetic_weight * np.where(self.activity == Activity.LYING, _SYNTHETIC_LYING_WEIGHT, 1),
            _SYNTHETIC_FRACTION,
        )
        calm = _mixture(
            self._balanced(captured_weight, _CALM_CHANCES),
            self._balanced(synthetic_weight, _CALM_CHANCES),
            _CALM_SYNTHETIC_FRACTION,
        )
        self._usual_cumulative = usual.cumsum()
        self._calm_cumulative = (calm if calm.any() else usual).cumsum()

    def draw(self, rng: Generator, is_calm: Array) -> Array:
        """A moment's index for each sequence: of somebody who stands or sits still, where `is_calm`."""
        draws = rng.random(len(is_calm))
        moment = np.where(
            is_calm, self._calm_cumulative.searchsorted(draws), self._usual_cumulative.searchsorted(draws)
        )
        return np.minimum(moment, len(self.activity) - 1)

    def _balanced(self, weight: Array, chances: dict[Activity, float]) -> Array:
        """Scaled so that each activity that occurs has its chance in all."""
        totals = np.bincount(self.activity, weight, len(Activity))
        wanted = np.array([chances.get(activity, 0) for activity in Activity])
        return weight * (wanted / totals.clip(1e-9))[self.activity]


def _mixture(captured: Array, synthetic: Array, synthetic_fraction: float) -> Array:
    """Chances from two sets of weights, of which either may be all zero."""

    def normalised(weight: Array) -> Array:
        return weight / max(weight.sum(), 1e-9)

    return normalised((1 - synthetic_fraction) * normalised(captured) + synthetic_fraction * normalised(synthetic))


def _rarity(clips: list[TrainingClip]) -> Array:
    """How far each clip's poses usually are from the nearest hundredth of all, lest walks crowd out dances."""
    poses = [matrix_from_xyzw(clip.xyzw[:: RATE // 2, _RARITY_JOINTS]) for clip in clips]
    poses = [rotations.reshape(len(rotations), -1) for rotations in poses]
    reference = np.concatenate(poses)
    reference = reference[:: 1 + len(reference) // _MOST_REFERENCE_POSES]
    rarity = []
    for clip_poses in poses:
        squared_distances = 6 * len(_RARITY_JOINTS) - 2 * clip_poses @ reference.T  # a rotation's squares sum to 3
        nearest = np.quantile(squared_distances, _RARITY_QUANTILE, axis=1)
        rarity.append(np.sqrt(nearest.clip(0.01)).mean())
    return np.array(rarity)
