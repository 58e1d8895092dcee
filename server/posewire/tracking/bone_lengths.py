"""Bone lengths that settle to the person. One camera cannot see size, so without a height everybody is about 1.70 m."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posewire.tracking.timing import TimeStep, smoothing_gain
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, norm
from posewire_protocol.batch import Batch

_MEMORY_S = 3.0
_LEAST_CHANGE_M = 0.002  # of a bone; viewers get a new skeleton for each change, so smaller ones wait
_LEAST_HEIGHT_CHANGE_M = 4 * _LEAST_CHANGE_M  # the longest bone is about a quarter of the height
_PLAUSIBLE_PROPORTIONS = (0.4, 1.8)
_LONGEST_BONE_M = np.array(  # that each proportion scales
    [norm(skeleton.OFFSETS[index == skeleton.PROPORTION_OF]).max() for index in range(len(skeleton.PROPORTIONS))]
)


@dataclass
class BoneLengths(Batch):
    proportions: Array  # (9,) the mean of the lifter's, as multiples of the standard body's
    weight: Array  # (1,) of that mean, from 0 towards 1
    has_height: Array
    height_m: Array
    offsets: Array  # (joints, 3) the skeleton that poses use
    scale: Array  # (1,) its size, beside a standard-size body of the same proportions
    fitted_proportions: Array  # (9,) those that `offsets` were made from
    fitted_height_m: Array
    is_height_changed: Array  # since `offsets` were made

    @classmethod
    def of(cls, proportions: Array, height_m: float | None) -> Self:
        """One person's."""
        bones = cls(
            proportions=proportions[None].astype(float),
            weight=np.zeros((1, 1)),
            has_height=np.zeros(1, bool),
            height_m=np.zeros(1),
            offsets=np.zeros((1, *skeleton.OFFSETS.shape)),
            scale=np.ones((1, 1)),
            fitted_proportions=np.zeros((1, len(proportions))),
            fitted_height_m=np.zeros(1),
            is_height_changed=np.ones(1, bool),
        )
        set_height(bones, height_m)
        refit(bones)
        return bones


def set_height(bones: BoneLengths, height_m: float | None) -> None:
    """For one person. It takes effect at the next `refit`."""
    has_height = height_m is not None
    if has_height != bones.has_height.item():
        bones.has_height[0] = has_height
        bones.is_height_changed[0] = True
    if height_m is not None:
        bones.height_m[0] = height_m
        if abs(height_m - bones.fitted_height_m.item()) > _LEAST_HEIGHT_CHANGE_M:
            bones.is_height_changed[0] = True


def measure(bones: BoneLengths, proportions: Array, step: TimeStep) -> None:
    """Take in one frame. Dividing by the weight makes the mean a plain one at first, which later forgets."""
    gain = smoothing_gain(step.elapsed_s, _MEMORY_S)
    bones.weight[step.is_restart] = 0
    bones.weight += gain * (1 - bones.weight)
    bones.proportions += (proportions - bones.proportions) * (gain / bones.weight)


def refit(bones: BoneLengths) -> Array:
    """Make new offsets for those whose measurements have changed enough, and say who they are."""
    change_m = (np.abs(bones.proportions - bones.fitted_proportions) * _LONGEST_BONE_M).max(1)
    changed = (change_m > _LEAST_CHANGE_M) | bones.is_height_changed
    if np.count_nonzero(changed):
        proportions = bones.proportions[changed]
        height_m = bones.height_m[changed]
        offsets = skeleton.offsets_for(proportions.clip(*_PLAUSIBLE_PROPORTIONS))
        scale = np.where(bones.has_height[changed], skeleton.scale_for(offsets, height_m), 1)
        bones.offsets[changed] = offsets * scale[:, None, None]
        bones.scale[changed, 0] = scale
        bones.fitted_proportions[changed] = proportions
        bones.fitted_height_m[changed] = height_m
        bones.is_height_changed[changed] = False
    return changed
