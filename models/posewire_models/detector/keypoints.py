"""BlazePose's 33 keypoints, and the groups of them that the detector treats alike."""

from posewire_protocol.layouts import LAYOUTS

LAYOUT = "blazepose33"
NAMES = LAYOUTS[LAYOUT]


def both_sides(*parts: str) -> list[int]:
    """The rows of the left and the right of each part."""
    return [NAMES.index(f"{side}_{part}") for part in parts for side in ("left", "right")]


FACE = [NAMES.index("nose"), *both_sides("eye_inner", "eye", "eye_outer", "ear", "mouth")]
SHOULDERS = both_sides("shoulder")
HIPS = both_sides("hip")
TRUNK = SHOULDERS + HIPS
ARMS = both_sides("elbow", "wrist", "pinky", "index", "thumb")
KNEES = both_sides("knee")
FEET = both_sides("ankle", "heel", "big_toe")
SHOULDERS_TO_ANKLES = [*TRUNK, *ARMS, *KNEES, *both_sides("ankle")]
