"""What tracking remembers between frames: what is known of a camera, apart from what is known of a body.

The two meet only in an observation. Each stage defines its own part, and changes it in place.
"""

from dataclasses import dataclass
from typing import Self

from posewire.tracking.bone_lengths import BoneLengths
from posewire.tracking.camera_up import UpState
from posewire.tracking.grounding import CameraPlacement, Stance
from posewire.tracking.rotation_filter import FilterState
from posewire.tracking.side_swaps import SideState
from posewire.tracking.timing import LastFrame
from posewire_protocol.batch import Batch


@dataclass
class CameraState(Batch):
    last_frame: LastFrame  # its clock, and whom it follows
    sides: SideState
    up: UpState
    placement: CameraPlacement

    @classmethod
    def new(cls, count: int) -> Self:
        return cls(LastFrame.none(count), SideState.new(count), UpState.new(count), CameraPlacement.new(count))


@dataclass
class BodyState(Batch):
    bones: BoneLengths
    rotation_filter: FilterState
    stance: Stance

    @classmethod
    def with_bones(cls, bones: BoneLengths) -> Self:
        count, joints, _ = bones.offsets.shape
        return cls(bones, FilterState.new(count, joints), Stance.new(count))
