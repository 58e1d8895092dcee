"""How much of the body a sequence shows: the picture may end anywhere, and furniture may hide the legs.

Heights on the body are levels: 0 at the ankles, 1 at the knees, 2 at the hips, 3 at the shoulders and 4 at the nose.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from posewire_models.inputs import POINTS, sided
from posewire_protocol.arrays import Array, dot, norm, unit

_LEVEL_POINTS = (sided("ankle"), sided("knee"), sided("hip"), sided("shoulder"), [POINTS.index("nose")])
HIPS_LEVEL = 2
SHOULDERS_LEVEL = 3
TOP_LEVEL = 4
_UPRIGHT_TRUNK_M = 0.15  # a trunk that rises less in the picture has no levels, and is cut from the side
_DEEPEST_SIDE_CUT = 0.4  # of the body's width in the picture


@dataclass(frozen=True)
class FramingKind:
    chance: float
    bottom: tuple[float, float] | None = None  # the range of levels below which nothing shows
    top: tuple[float, float] | None = None  # and above which
    is_furniture: bool = False  # the bottom is a table's or a sofa's edge, and not the picture's
    is_side_cut: bool = False
    calm_chance: float = 0.0  # that the legs only stand or sit, which is the safe guess for hidden ones
    is_close_up: bool = False


KINDS = {
    "whole": FramingKind(0.68),
    "no_feet": FramingKind(0.055, bottom=(0.0, 0.95)),
    "no_knees": FramingKind(0.03, bottom=(1.0, 1.9), calm_chance=0.4),
    "waist_up": FramingKind(0.025, bottom=(1.9, 2.4), calm_chance=1.0),
    "desk": FramingKind(0.025, bottom=(2.2, 2.85), calm_chance=1.0, is_close_up=True),
    "no_head": FramingKind(0.05, top=(2.5, 3.9)),
    "no_head_or_feet": FramingKind(0.01, bottom=(0.0, 0.95), top=(2.7, 3.9)),
    "one_side": FramingKind(0.02, is_side_cut=True),
    "table": FramingKind(0.07, bottom=(0.85, 1.8), is_furniture=True, calm_chance=0.25),
    "sofa": FramingKind(0.035, bottom=(0.1, 0.85), is_furniture=True),
}


@dataclass(frozen=True)
class BatchFraming:
    """Of each sequence. Arrays are (batch,)."""

    has_bottom: Array
    bottom: Array  # a level; 0 where there is none
    has_top: Array
    top: Array  # TOP_LEVEL where there is none
    is_furniture: Array
    is_side_cut: Array
    is_calm: Array
    is_close_up: Array


def choose_framing(rng: Generator, batch: int, only: str | None = None) -> BatchFraming:
    """From all of KINDS by their chances, or of the one that is named."""
    options = [KINDS[only]] if only else list(KINDS.values())
    chances = np.array([option.chance for option in options])
    kinds = [options[index] for index in rng.choice(len(options), batch, p=chances / chances.sum())]
    return BatchFraming(
        has_bottom=np.array([kind.bottom is not None for kind in kinds]),
        bottom=rng.uniform(*np.transpose([kind.bottom or (0, 0) for kind in kinds])),
        has_top=np.array([kind.top is not None for kind in kinds]),
        top=rng.uniform(*np.transpose([kind.top or (TOP_LEVEL, TOP_LEVEL) for kind in kinds])),
        is_furniture=np.array([kind.is_furniture for kind in kinds]),
        is_side_cut=np.array([kind.is_side_cut for kind in kinds]),
        is_calm=rng.random(batch) < [kind.calm_chance for kind in kinds],
        is_close_up=np.array([kind.is_close_up for kind in kinds]),
    )


class Edges:
    """Where each sequence's view ends, as planes through the camera that stay put while the body moves.

    Points are (batch, time, 27, 3) in the camera's frame.
    """

    def __init__(self, rng: Generator, framing: BatchFraming, true_points: Array, up: Array) -> None:
        batch = len(up)
        centre = true_points.mean((1, 2))
        up = up[:, None, None]
        self._is_furniture = framing.is_furniture[:, None, None]
        self._ahead = unit(centre)[:, None, None]
        self.upwards = unit(up - self._ahead * dot(up, self._ahead))
        self.sideways = np.cross(self._ahead, self.upwards) * rng.choice([-1, 1], (batch, 1, 1, 1))

        rows = self._slope(true_points, self.upwards).mean(1)
        levels = np.stack([rows[:, points].mean(1) for points in _LEVEL_POINTS], 1)
        is_upright = (levels[:, SHOULDERS_LEVEL] - levels[:, HIPS_LEVEL]) * norm(centre)[:, 0] > _UPRIGHT_TRUNK_M
        self._bottom = np.where(is_upright & framing.has_bottom, _at_level(levels, framing.bottom), -np.inf)
        self._top = np.where(is_upright & framing.has_top, _at_level(levels, framing.top), np.inf)

        columns = self._slope(true_points, self.sideways).mean(1)
        side = columns.max(1) - rng.uniform(0, _DEEPEST_SIDE_CUT, batch) * np.ptp(columns, axis=1)
        is_side_cut = framing.is_side_cut | (~is_upright & (framing.has_bottom | framing.has_top))
        self._side = np.where(is_side_cut, side, np.inf)

    def metres_below(self, points: Array) -> Array:
        """(batch, time, 27): how far under the bottom edge each point is, or zero."""
        return (self._bottom[:, None, None] - self._slope(points, self.upwards)).clip(0) * norm(points)[..., 0]

    def in_picture(self, points: Array) -> Array:
        """(batch, time, 27). What is behind furniture is still in the picture."""
        rows = self._slope(points, self.upwards)
        is_above_bottom = (rows > self._bottom[:, None, None]) | self._is_furniture
        is_inside = self._slope(points, self.sideways) < self._side[:, None, None]
        return is_above_bottom & (rows < self._top[:, None, None]) & is_inside

    def _slope(self, points: Array, direction: Array) -> Array:
        return (dot(points, direction) / dot(points, self._ahead).clip(0.1))[..., 0]


def _at_level(levels: Array, level: Array) -> Array:
    """Each row of `levels` (batch, 5), interpolated at its own `level`."""
    lower = np.minimum(level.astype(int), TOP_LEVEL - 1)
    rows = np.arange(len(levels))
    return levels[rows, lower] + (level - lower) * (levels[rows, lower + 1] - levels[rows, lower])
