"""What tracking remembers between frames: what is known of a camera, apart from what is known of a body.

The two meet only in an observation. Each stage defines its own part, and changes it in place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from posewire.tracking.bone_lengths import BoneLengths
from posewire.tracking.camera_up import UpState
from posewire.tracking.grounding import CameraPlacement, Stance
from posewire.tracking.rest_pose import RestState
from posewire.tracking.rotation_filter import FilterState
from posewire.tracking.side_swaps import SideState
from posewire.tracking.timing import LastFrame
from posewire_protocol.batch import Batch


@dataclass
class CameraState(Batch):
    last_frame: LastFrame  # its clock, and whom it follows
    sides: SideState
    up: UpState
    rest: RestState  # of the parts that it does not show
    placement: CameraPlacement

    @classmethod
    def new(cls, count: int) -> Self:
        return cls(
            LastFrame.none(count),
            SideState.new(count),
            UpState.new(count),
            RestState.new(count),
            CameraPlacement.new(count),
        )


@dataclass
class BodyState(Batch):
    bones: BoneLengths
    rotation_filter: FilterState
    stance: Stance

    @classmethod
    def with_bones(cls, bones: BoneLengths) -> Self:
        count, joints, _ = bones.offsets.shape
        return cls(bones, FilterState.new(count, joints), Stance.new(count))


@dataclass
class TrackingState(Batch):
    cameras: CameraState
    bodies: BodyState

    def __len__(self) -> int:
        return len(self.bodies.stance.root)  # quicker than looking for an array


class StateRow(NamedTuple):
    """Where a person's state is: in the batch that last tracked them, since their next is often much the same."""

    batch: TrackingState
    row: int


def gather(rows: Sequence[StateRow]) -> TrackingState:
    """One batch of these rows. Neighbours in a batch are taken together."""
    runs: list[tuple[TrackingState, int, int]] = []  # each batch, and where a run of its rows starts and stops
    for batch, row in rows:
        if runs and runs[-1][0] is batch and runs[-1][2] == row:
            runs[-1] = (batch, runs[-1][1], row + 1)
        else:
            runs.append((batch, row, row + 1))
    parts = [batch if stop - start == len(batch) else batch[start:stop] for batch, start, stop in runs]
    return TrackingState.concatenate(parts)
