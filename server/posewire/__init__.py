"""Posewire: full-body tracking from one camera. `Tracker` turns pictures or 2D keypoints into poses."""

from posewire.tracker import Tracker
from posewire.tracking.pose import Pose
from posewire_protocol.errors import InputError, PosewireError, SetupError

__all__ = ["InputError", "Pose", "PosewireError", "SetupError", "Tracker"]
