"""One of a person's several cameras: it lifts its own frames, and keeps what is needed to judge and place it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posewire.tracking import pipeline
from posewire.tracking.estimate import Estimate
from posewire.tracking.observation import LAYOUT_NAMES, USUAL_FOCAL, Observations
from posewire.tracking.state import CameraState
from posewire.tracking.timing import LONGEST_STEP_S, USUAL_STEP_S, approach
from posewire.tracking.views import joint_rays
from posewire.tracking.views.agreement import Agreement
from posewire.tracking.views.joint_rays import FLIP_X, RayHistory
from posewire.tracking.views.placement import Placement
from posewire_models import inputs
from posewire_models.lifter import Lifter, LifterMemory
from posewire_protocol.arrays import Array

_INTERVAL_MEMORY_S = 0.5
_CLOCK_JUMP_S = 0.2  # a clock that goes back by more has been started again
_LIFTED_EVERY_S = 0.05  # at most, for a camera that does not lead: its rays matter, and lifting is most of the cost
_UP_WEIGHTS = (0.1, 1.0)  # of the lifter's guess, without the feet in view and with them
_SENSOR_UP_WEIGHT = 20.0
_MIRRORED_COLUMNS = np.array([-1, 1, 1, 1], np.float32)


@dataclass
class PictureCorrection:
    """What has been found of a camera's pictures, beside what it says of them."""

    is_mirrored: bool = False
    zoom: float = 1.0  # the true focal length over the one that it gives

    def correct(self, observations: Observations) -> Observations:
        if self.is_mirrored:
            points: Array = observations.points[:, inputs.MIRROR] * _MIRRORED_COLUMNS
            observations = replace(observations, points=points, up=observations.up * FLIP_X.astype(np.float32))
        if self.zoom != 1:
            points = observations.points / np.array([self.zoom, self.zoom, 1, 1], np.float32)
            observations = replace(observations, points=points, focal_px=observations.focal_px * self.zoom)
        return observations

    def in_pixels(self, frame: Observations, points: Array) -> Array:
        """Corrected `points`, in the picture of the `frame` as it came."""
        if self.is_mirrored:
            points = points[:, inputs.MIRROR] * _MIRRORED_COLUMNS
        return frame.in_pixels(points * np.array([self.zoom, self.zoom, 1, 1], np.float32))[0]


class _Lifted(NamedTuple):
    """The newest frame that was."""

    t: float
    subject: tuple[float, ...]
    expected: Array  # as `joint_rays.expect` gives it
    per_s: Array  # how that changes


class RigCamera:
    def __init__(self, name: str, lifter: Lifter, camera: CameraState, memory: LifterMemory) -> None:
        self.name = name
        self.camera = camera
        self.memory = memory
        self._lifter = lifter
        self.correction = PictureCorrection()
        self.history = RayHistory()
        self.placement: Placement | None = None
        self.agreement = Agreement()
        self.trust = 0.0  # from 0 to 1: it fades in while the camera agrees, and out when it does not
        self.has_left = False  # and is only kept while it fades out

        # Of its newest frame:
        self.frame: Observations | None = None  # as it came
        self.t = 0.0
        self.elapsed_s = USUAL_STEP_S
        self.sees = False
        self.estimate: Estimate | None = None  # of the newest in which it saw somebody
        self.person = 0  # that one's number
        self.swapped_groups = np.zeros(2, bool)  # that the other cameras overruled

        self.interval_s = USUAL_STEP_S  # its usual time between frames
        self.ahead_s = 0.0  # how much newer than the newest pose its frames usually are
        self.silent_s = 0.0  # since its last frame, by the leading camera's clock
        self.leader_silent_s = 0.0  # since the leading camera's last frame, by this one's clock
        self.leader_blind_s = 0.0  # and since that last saw anybody
        self.headset_shift_s = 0.0  # is added to its frames' `headset_t`, which may be late, to suit the first camera's
        self._travel = np.zeros((1, 3))
        self._lifted: _Lifted | None = None

    @property
    def moment(self) -> float:
        """Of its newest frame, on the rig's clock."""
        assert self.placement
        return self.t + self.placement.clock_s

    @property
    def source(self) -> int:
        assert self.frame
        return self.frame.source.item()

    @property
    def is_focal_guessed(self) -> bool:
        assert self.frame
        return bool(np.isclose(self.frame.focal_px.item(), USUAL_FOCAL * self.frame.size.max()))

    @property
    def up_weight(self) -> float:
        """How much its idea of up counts beside another camera's."""
        assert self.frame
        assert self.estimate
        return _SENSOR_UP_WEIGHT if self.frame.has_up.item() else _UP_WEIGHTS[self.estimate.sees_feet.item()]

    def advance(self, frame: Observations) -> bool:
        """Note a frame's arrival. Returns whether the camera's clock has been started again."""
        t = frame.t.item()
        gap_s = t - self.t if self.frame else USUAL_STEP_S
        self.elapsed_s = min(gap_s, LONGEST_STEP_S) if gap_s > 0 else USUAL_STEP_S
        self.interval_s = approach(
            self.interval_s, self.elapsed_s, min(self.elapsed_s, self.interval_s), _INTERVAL_MEMORY_S
        )
        self.frame = frame
        self.t = t
        self.sees = False
        self.silent_s = 0.0
        return gap_s < -_CLOCK_JUMP_S

    def lift(self, corrected: Observations, devices: Array) -> Estimate:
        return pipeline.estimate_bodies(self._lifter, [self.memory], self.camera, corrected, devices)

    def keep(self, estimate: Estimate) -> None:
        """Take the newest frame's lifted body into the history."""
        assert self.frame
        elapsed_s = estimate.step.elapsed_s.item()
        if estimate.step.is_restart.item():
            self.history.clear()
        self._travel += estimate.body.velocity * elapsed_s
        expected = joint_rays.expect(estimate.body, LAYOUT_NAMES[self.frame.layout.item()], self._travel)
        last = self._lifted.expected if self._lifted and len(self.history) else expected
        self._lifted = _Lifted(self.t, _subject(self.frame), expected, (expected - last) / elapsed_s)
        self.history.add(self.t, joint_rays.onto_rays(estimate.points, expected))

    def lifted_age_s(self, t: float) -> float:
        """How old `estimate` is at a time on the camera's own clock."""
        return abs(t - (self._lifted.t if self._lifted else self.t))

    def keep_unlifted(self, points: Array) -> bool:
        """Take in the newest frame's rays alone, if a body was lifted a moment ago. Returns whether it was."""
        assert self.frame
        lifted = self._lifted
        if lifted is None or not 0 < self.t - lifted.t < _LIFTED_EVERY_S or lifted.subject != _subject(self.frame):
            return False
        self.history.add(self.t, joint_rays.onto_rays(points, lifted.expected + lifted.per_s * (self.t - lifted.t)))
        return True

    def mirror(self) -> None:
        """Its pictures have turned out to be mirror images of what they were taken for."""
        self.correction.is_mirrored = not self.correction.is_mirrored
        self.history.mirror()
        self._travel *= FLIP_X
        self._lifted = None
        self.memory.forget()
        self.camera.sides.last_points[:] = self.camera.sides.last_points[:, inputs.MIRROR] * FLIP_X
        for direction in (self.camera.up.top, self.camera.up.roll, self.camera.up.weighted_up):
            direction *= FLIP_X

    def zoom(self, factor: float) -> None:
        if factor != 1:
            self.correction.zoom *= factor
            self.history.zoom(factor)
            self._lifted = None

    def lose_place(self) -> None:
        """It has moved, or follows somebody else, so its past says nothing of where it is."""
        self.placement = None
        self.trust = 0.0
        self.agreement = Agreement()
        self.history.clear()


def _subject(frame: Observations) -> tuple[float, ...]:
    """It changes when a frame cannot be taken to follow on from the last."""
    return (frame.camera.item(), frame.person.item(), frame.layout.item(), frame.size.item(0))
