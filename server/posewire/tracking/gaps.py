"""Bring a body back smoothly after the camera has lost it for a moment."""

from dataclasses import replace

import numpy as np

from posewire.tracking.pose import Pose
from posewire.tracking.timing import USUAL_STEP_S, TimeStep
from posewire_protocol.rotations import blend_xyzw

_LONGEST_BLEND_S = 0.3  # after a shorter gap the body has less far to go, and takes only as long as the gap did


class Gap:
    """It is open from the first frame with nobody, until the poses that follow have been blended in."""

    def __init__(self) -> None:
        self._held: Pose | None = None
        self._blended_s = 0.0
        self._duration_s: float | None = None  # of the blend, once the person is back

    @property
    def is_open(self) -> bool:
        return self._held is not None

    def open(self, last: Pose) -> None:
        """Call for each frame with nobody, with the pose that viewers are holding."""
        self._held = last if last.tracked else None
        self._blended_s = 0.0
        self._duration_s = None

    def blend(self, pose: Pose, step: TimeStep) -> Pose:
        """One row of `step`. A new person or view is shown at once, since they have not come from the held pose."""
        held = self._held
        if held is None:
            return pose
        if self._duration_s is None:
            self._duration_s = min(pose.t - held.t, _LONGEST_BLEND_S)
            self._blended_s = USUAL_STEP_S  # the step itself spans the gap
        else:
            self._blended_s += step.elapsed_s.item()
        if step.is_restart or self._blended_s >= self._duration_s:
            self._held = None
            return pose
        fraction = self._blended_s / self._duration_s
        root = held.root + (pose.root - held.root) * fraction
        rotations = blend_xyzw(held.rotations, pose.rotations, np.array([fraction]))
        return replace(pose, root=root, rotations=rotations, contacts=np.zeros(2))
