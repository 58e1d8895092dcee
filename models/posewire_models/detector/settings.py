"""Where the default detector's networks come from, and which shortcuts it takes."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DetectorSettings:
    """Each shortcut saves CPU time and moves the keypoints a little. Switch them off to measure by how much."""

    folder: Path | None = None  # holds the networks; without one, they are downloaded once
    optical_flow: bool = True  # while movement is slow, every other picture does without the network
    narrow_crop: bool = True  # the network reads only the columns of its square that the person takes up
    eight_bits: bool = True  # the network runs in 8-bit integers, on processors where those are exact
