"""What can be said of each camera, for people to see."""

from dataclasses import dataclass
from enum import StrEnum

from posewire_protocol.arrays import Array

LITTLE_BENEFIT = 0.5  # that of a camera 30 degrees from another, or from opposite it


class CameraRole(StrEnum):
    IN_USE = "in_use"
    CALIBRATING = "calibrating"  # it has not seen enough yet
    DISAGREES = "disagrees"  # it follows somebody else, or has just been moved, and is being searched for
    NOBODY = "nobody"  # it sees no person
    SILENT = "silent"  # while another camera sends


@dataclass(frozen=True)
class CameraStatus:
    """None is what is not known yet, or means nothing for a camera that is alone."""

    name: str
    state: CameraRole
    is_leading: bool  # its frames make the poses
    is_mirrored: bool = False  # beside the first camera
    agreement: float | None = None  # from 0 to 1: the fraction of its recent joints that meet the leading camera's
    position: Array | None = None  # (3,) in the poses' space
    rotation: Array | None = None  # (4,) x, y, z, w. It looks along its -Z, and +Y is the top of its picture
    focal_px: float | None = None
    late_s: float | None = None  # how much later than the leading camera's its frames arrive
    benefit: float | None = None  # the sine of the angle, at the person, to the nearest other camera's line of sight
