"""Everything that is known of one tracked person."""

from typing import NamedTuple

import numpy as np

from posewire.tracking import bone_lengths
from posewire.tracking.bone_lengths import BoneLengths
from posewire.tracking.gaps import Gap
from posewire.tracking.headset.fusion import Fusion
from posewire.tracking.pose import t_pose
from posewire.tracking.state import BodyState, CameraState, StateRow, TrackingState, gather
from posewire_models.lifter import Lifter
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array


class Stages(NamedTuple):
    """Which of the optional stages run. Switch one off to measure what it adds."""

    rotation_filter: bool = True
    grounding: bool = True
    gap_blending: bool = True  # files do without, since they can bridge a gap from both its ends


class Person:
    """An observation with another camera's number takes `camera` over.

    Several cameras at once are a `views.rig.Rig`, which gives each its own `CameraState`. They share `body`.
    """

    def __init__(self, lifter: Lifter, height_m: float | None, stages: Stages) -> None:
        self.lifter = lifter
        self.stages = stages
        self.given_height_m = height_m
        self.fusion: Fusion | None = None  # once a headset has been heard from
        self.reset(np.ones(len(skeleton.PROPORTIONS)))

    def reset(self, proportions: Array) -> None:
        """Forget the camera and all movement, and stand in a T-pose with these proportions."""
        body = BodyState.with_bones(BoneLengths.of(proportions, self.given_height_m))
        self.state_row = StateRow(TrackingState(CameraState.new(1), body), 0)
        self.gap = Gap()
        self.memory = self.lifter.new_memory()
        self.pose = t_pose(self.body.bones.offsets[0].copy())  # the last one by the camera alone

    @property
    def camera(self) -> CameraState:
        return self._own_state().cameras

    @property
    def body(self) -> BodyState:
        return self._own_state().bodies

    def _own_state(self) -> TrackingState:
        """As a batch of one, which stages may change in place."""
        if len(self.state_row.batch) > 1:
            self.state_row = StateRow(gather([self.state_row]), 0)
        return self.state_row.batch

    @property
    def measured_height_m(self) -> float | None:
        return self.fusion.measured_height_m if self.fusion else None

    def start_fusion(self) -> Fusion:
        """Their fusion, which is made when a headset is first heard from."""
        if self.fusion is None:
            self.fusion = Fusion()
        return self.fusion

    def update_height(self) -> None:
        """A height that was given comes before the one that a headset measures."""
        bone_lengths.set_height(self.body.bones, self.given_height_m or self.measured_height_m)
