"""BlazePose's 33 keypoints, and the groups of them that the detector treats alike."""

from posewire_protocol.layouts import LAYOUTS

LAYOUT = "blazepose33"
NAMES = LAYOUTS[LAYOUT]


def both_sides(*parts: str) -> list[int]:
    """The rows of the left and the right of each part."""
    return [NAMES.index(f"{side}_{part}") for part in parts for side in ("left", "right")]


FACE = [NAMES.index("nose"), *both_sides("eye_inner", "eye", "eye_outer", "ear", "mouth")]
TRUNK = both_sides("shoulder", "hip")
HANDS = both_sides("wrist", "pinky", "index", "thumb")
SHOULDERS_TO_ANKLES = [*TRUNK, *both_sides("elbow"), *HANDS, *both_sides("knee", "ankle")]
