"""Find where the camera stands in the headset's space, and how far apart their clocks are.

The method is recursive least squares with exponential forgetting, taking one Gauss-Newton step a frame. With the
residual r and the Jacobian J of `alignment_model`, both divided by each measurement's usual error:

    information ← information · exp(-Δt / memory) + JᵀJ Δt
    change      = (information + damping)⁻¹ Jᵀr Δt
"""

import math
from typing import NamedTuple

import numpy as np

from posewire.tracking.grounding import levelling_rotation
from posewire.tracking.headset import alignment_model as model
from posewire.tracking.headset.alignment_model import DIRECTIONS, HEAD, POSITIONS, UNKNOWNS, WRISTS, Extrinsics
from posewire.tracking.headset.history import DevicePoses
from posewire.tracking.timing import smoothing_gain
from posewire_protocol.arrays import Array, norm, unit
from posewire_protocol.rotations import matrix_from_rotvec

# Standard deviations of the camera's measurements. It is good across its line of sight, and poor along it.
_ACROSS_SIGHT_M = 0.025
_ALONG_SIGHT_M = np.array([0.25, 0.08, 0.08])[:, None, None]  # of the head, and of each wrist from the head
_FACING_RAD = 0.3
_GUESSED_UP_RAD = 0.05
_MEASURED_UP_RAD = 0.012
_TRIANGULATED_FACING_RAD = 1.5  # these two count for less once several cameras measure positions well
_TRIANGULATED_UP_RAD = 0.08
_OUTLIER_M = 0.12  # the scale of a Cauchy loss: a position this far off has half the weight

_LARGE_CHANGE = np.array([0.5, 0.5, 0.5, 2, 2, 2, 0.05])  # of each unknown, in radians, metres and seconds
_DAMPING = np.diag(1 / _LARGE_CHANGE**2)

_LONGEST_MEMORY_S = 20.0
_FIRST_MEMORY_S = 0.3  # and half the fit's age more, so that a poor first guess is soon forgotten
_SETTLED_AFTER_S = 0.4
_ERROR_MEMORY_S = 0.3
_GOOD_ERROR_M = 0.05  # a larger recent error shortens the memory, steeply
_SHORTENING_POWER = 4
_LOST_ERROR_M = 0.22  # and this one starts the fit again
_AXIS_LENGTH_M = 0.3  # in the first guess, each of the head's axes counts as much as an arm of this length
_IDENTITY = np.eye(3)


class CameraMeasurement(NamedTuple):
    """The head and the wrists as the camera has them, in its frame."""

    positions: Array  # (3, 3)
    head_rotation: Array  # (3, 3)
    up: Array  # (3,)
    is_up_measured: bool  # by a sensor
    is_usable: Array  # (3,) it is in view, and surely wears its device
    are_both_hands_moving: bool  # both wrists are in view, and somebody is moving both controllers
    triangulation: float = 0.0  # from 0 to 1: how far other cameras have measured the depths

    @property
    def vectors(self) -> Array:
        return model.compared_vectors(self.positions, self.head_rotation, self.up)

    def across_sight(self, vectors: Array) -> Array:
        """The part of `vectors` (count, 3) that shows in the picture."""
        sight = unit(self.positions[HEAD])
        return vectors - (vectors @ sight)[:, None] * sight


class Alignment:
    """Of several cameras, it is the leading one's."""

    def __init__(self, delay_s: float = 0.0) -> None:
        self.extrinsics = Extrinsics(delay_s=delay_s)
        self.restart()

    @property
    def is_settled(self) -> bool:
        return self._age_s > _SETTLED_AFTER_S

    def restart(self) -> None:
        """After a recentre, a moved camera or another person. The clocks have not changed."""
        self._needs_first_guess = True
        self._information = np.zeros((UNKNOWNS, UNKNOWNS))
        self._age_s = 0.0
        self._recent_error_m = 0.0

    def change_frame(self, rotation: Array, shift: Array) -> None:
        """From now on, a point that was at x in the camera's frame is at `rotation` x + `shift`."""
        old = self.extrinsics
        pivot_in_camera = rotation @ old.pivot_in_camera + shift
        self.extrinsics = Extrinsics(old.headset_from_camera @ rotation.T, old.pivot, pivot_in_camera, old.delay_s)
        basis = np.eye(UNKNOWNS)
        basis[model.ROTATION, model.ROTATION] = basis[model.SHIFT, model.SHIFT] = rotation
        self._information = basis @ self._information @ basis.T

    def step(self, measurement: CameraMeasurement, devices: DevicePoses, elapsed_s: float) -> None:
        if self._needs_first_guess:
            self.extrinsics = _first_guess(measurement, devices, self.extrinsics.delay_s)
            self._needs_first_guess = False
        self._age_s += elapsed_s

        predicted = model.predict(self.extrinsics, devices)
        residual = measurement.vectors - predicted
        errors_m = norm(measurement.across_sight(residual[POSITIONS]))[:, 0]
        self._note_error(errors_m, measurement.are_both_hands_moving, elapsed_s)

        whitening = _whitening(measurement, errors_m)
        jacobian = (whitening @ model.jacobian(self.extrinsics, devices, predicted)).reshape(-1, UNKNOWNS)
        residual = (whitening @ residual[..., None]).ravel()
        self._information *= math.exp(-elapsed_s / self._memory_s())
        self._information += jacobian.T @ jacobian * elapsed_s
        change = np.linalg.solve(self._information + _DAMPING, jacobian.T @ residual * elapsed_s)
        self.extrinsics = self.extrinsics.changed_by(change)
        if self._recent_error_m > _LOST_ERROR_M:
            self.restart()

    def _note_error(self, errors_m: Array, are_both_hands_moving: bool, elapsed_s: float) -> None:
        """One wrist may be off because its controller was put down. The head, or both wrists, mean a bad fit."""
        error_m = max(errors_m[HEAD], errors_m[WRISTS].min() if are_both_hands_moving else 0)
        self._recent_error_m += (error_m - self._recent_error_m) * smoothing_gain(elapsed_s, _ERROR_MEMORY_S).item()

    def _memory_s(self) -> float:
        goodness = _GOOD_ERROR_M / max(self._recent_error_m, _GOOD_ERROR_M)
        return min(_LONGEST_MEMORY_S * goodness**_SHORTENING_POWER, _FIRST_MEMORY_S + self._age_s / 2)


def _whitening(measurement: CameraMeasurement, errors_m: Array) -> Array:
    """For each of the six vectors, the matrix (3, 3) that divides its residual by its usual error."""
    sight = unit(measurement.positions[HEAD])
    along = sight[:, None] * sight
    robustness = measurement.is_usable / np.sqrt(1 + (errors_m / _OUTLIER_M) ** 2)
    guessed_up_rad = _GUESSED_UP_RAD + (_TRIANGULATED_UP_RAD - _GUESSED_UP_RAD) * measurement.triangulation
    up_rad = _MEASURED_UP_RAD if measurement.is_up_measured else guessed_up_rad
    facing_rad = _FACING_RAD + (_TRIANGULATED_FACING_RAD - _FACING_RAD) * measurement.triangulation
    along_m = _ALONG_SIGHT_M + (_ACROSS_SIGHT_M - _ALONG_SIGHT_M) * measurement.triangulation
    whitening = np.empty((6, 3, 3))
    whitening[POSITIONS] = ((_IDENTITY - along) / _ACROSS_SIGHT_M + along / along_m) * robustness[:, None, None]
    whitening[DIRECTIONS] = _IDENTITY / np.array([facing_rad, facing_rad, up_rad])[:, None, None]
    return whitening


def _first_guess(measurement: CameraMeasurement, devices: DevicePoses, delay_s: float) -> Extrinsics:
    """Level the camera, and give it the yaw at which the head's axes and the arms agree best in this one frame."""
    level = levelling_rotation(measurement.up[None])[0]
    arms = measurement.vectors[WRISTS] * measurement.is_usable[WRISTS, None]
    by_camera = np.vstack([_AXIS_LENGTH_M * measurement.head_rotation.T, arms]) @ level.T
    device_arms = devices.positions[WRISTS] - devices.positions[HEAD]
    by_headset = np.vstack([_AXIS_LENGTH_M * devices.rotations[HEAD].T, device_arms])
    yaw = matrix_from_rotvec(np.array([0, model.best_yaw(by_camera, by_headset), 0]))
    return Extrinsics(yaw @ level, devices.positions[HEAD], measurement.positions[HEAD], delay_s)
