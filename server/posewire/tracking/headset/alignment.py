"""Find where the camera stands in the headset's space, and how far apart their clocks are.

The head and the wrists are seen by both. A least-squares fit that forgets takes one Gauss-Newton step a frame, on seven
unknowns: a turn, a shift and a delay. It trusts the camera across its line of sight, and hardly along it.
"""

import math
from typing import NamedTuple

import numpy as np

from posewire.tracking.averages import gain
from posewire.tracking.grounding import world_from_camera
from posewire.tracking.headset.history import Worn
from posewire_protocol.arrays import Array, cross, norm, unit
from posewire_protocol.rotations import matrix_from_rotvec

# How far off each kind of evidence usually is, in metres and radians.
ACROSS_M, HEAD_ALONG_M, WRIST_ALONG_M = 0.025, 0.25, 0.08
FACING, GUESSED_UP, MEASURED_UP = 0.3, 0.05, 0.012
_PRIOR = np.diag(1 / np.array([0.5, 0.5, 0.5, 2, 2, 2, 0.05]) ** 2)
_MEMORY_S = 20.0
_LONGEST_DELAY_S = 0.4
_SETTLED_AFTER_S = 0.4
_FITS_M, _LOST_M = 0.05, 0.22  # a recent misfit above the first shortens the memory, and above the second ends it
_MISFIT_MEMORY_S = 0.3


class Sighting(NamedTuple):
    """The head and wrists as the camera has them, in its frame."""

    positions: Array  # (3, 3)
    head: Array  # (3, 3) its rotation
    up: Array
    up_is_measured: bool
    sure: Array  # (3,) 1 for those that are seen and surely wear their device
    both_move: bool  # both wrists are seen, and somebody is moving both controllers


class Alignment:
    def __init__(self) -> None:
        self.turn = np.eye(3)  # from the camera's frame to the headset's space
        self.delay_s = 0.0  # to add to a frame's time on the headset's clock
        self._pivot, self._pivot_in_camera = np.zeros(3), np.zeros(3)  # the fit turns about where the head first was
        self._information = np.zeros((7, 7))
        self._age_s = self._misfit_m = 0.0

    @property
    def is_settled(self) -> bool:
        return self._age_s > _SETTLED_AFTER_S

    def restart(self) -> None:
        """After a recentre, a moved camera or another person. The clocks have not changed."""
        self._age_s = self._misfit_m = 0.0

    def in_camera(self, positions: Array) -> Array:
        return (positions - self._pivot) @ self.turn + self._pivot_in_camera

    def in_headset(self, positions: Array) -> Array:
        return (positions - self._pivot_in_camera) @ self.turn.T + self._pivot

    def step(self, seen: Sighting, worn: Worn, elapsed_s: float) -> None:
        if not self._age_s:
            self._guess(seen, worn)
        self._age_s += elapsed_s
        levers = (worn.positions - self._pivot) @ self.turn
        gaps, speeds = seen.positions - self._pivot_in_camera - levers, worn.velocities @ self.turn
        for of_each in (levers, gaps, speeds):  # a wrist is measured from the head, which cancels the error in distance
            of_each[1:] -= of_each[0]
        along = unit(seen.positions[0])
        depth = np.outer(along, along)
        apart = norm(gaps - gaps @ depth)[:, 0]
        weights = (np.eye(3) - depth) / ACROSS_M + depth / np.array([HEAD_ALONG_M, WRIST_ALONG_M, WRIST_ALONG_M])[
            :, None, None
        ]
        weights *= (seen.sure / np.sqrt(1 + (apart / 0.12) ** 2))[:, None, None]

        # Three more vectors that only turn: the head's left and forward axes, and up.
        axes = np.vstack([worn.rotations[0].T[::2] @ self.turn, self.turn[1]])
        spread = np.array([FACING, FACING, MEASURED_UP if seen.up_is_measured else GUESSED_UP])
        weights = np.concatenate([weights, np.eye(3) / spread[:, None, None]])
        slopes = np.zeros((6, 3, 7))
        slopes[..., :3] = cross(np.eye(3), np.vstack([levers, axes])[:, None])
        slopes[0, :, 3:6], slopes[:3, :, 6] = np.eye(3), speeds
        errors = np.vstack([gaps, np.vstack([seen.head.T[::2], seen.up]) - axes])
        slopes, errors = (weights @ slopes).reshape(-1, 7), (weights @ errors[..., None]).ravel()

        misfit_m = max(apart[0], apart[1:].min() if seen.both_move else 0)
        self._misfit_m += (misfit_m - self._misfit_m) * gain(elapsed_s, _MISFIT_MEMORY_S).item()
        memory_s = min(_MEMORY_S * min(1, _FITS_M / (self._misfit_m + 1e-9)) ** 4, 0.3 + self._age_s / 2)
        self._information = self._information * math.exp(-elapsed_s / memory_s) + slopes.T @ slopes * elapsed_s
        change = np.linalg.solve(self._information + _PRIOR, slopes.T @ errors * elapsed_s)
        self.turn = self.turn @ matrix_from_rotvec(change[:3])
        self._pivot_in_camera = self._pivot_in_camera + change[3:6]
        self.delay_s = min(max(self.delay_s + change[6], -_LONGEST_DELAY_S), _LONGEST_DELAY_S)
        if self._misfit_m > _LOST_M:
            self.restart()

    def _guess(self, seen: Sighting, worn: Worn) -> None:
        """The yaw at which the head's axes and the arms agree best in this one frame."""
        level = world_from_camera(seen.up[None])[0]
        ours = np.vstack([0.3 * seen.head.T, (seen.positions[1:] - seen.positions[0]) * seen.sure[1:, None]]) @ level.T
        theirs = np.vstack([0.3 * worn.rotations[0].T, worn.positions[1:] - worn.positions[0]])
        yaw = np.angle(np.vdot(ours @ (1j, 0, 1), theirs @ (1j, 0, 1)))
        self.turn = matrix_from_rotvec(np.array([0, yaw, 0])) @ level
        self._pivot, self._pivot_in_camera = worn.positions[0], seen.positions[0]
        self._information = np.zeros((7, 7))
