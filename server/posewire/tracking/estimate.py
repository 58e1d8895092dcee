"""What one camera makes of one frame, before the body is smoothed or stood on the floor."""

from dataclasses import dataclass

from posewire.tracking.camera_up import Up
from posewire.tracking.timing import TimeStep
from posewire_models.lifter import LiftedBody
from posewire_protocol.arrays import Array
from posewire_protocol.batch import Batch


@dataclass
class Estimate(Batch):
    """Everything is in the camera's frame. The rows are people, or a clip's frames."""

    body: LiftedBody
    is_body: Array  # false for points that are no body at all
    up: Up
    step: TimeStep
    points: Array  # (27, 4) as the lifter was given them
    sees_feet: Array  # (1,) whether either ankle is among them
