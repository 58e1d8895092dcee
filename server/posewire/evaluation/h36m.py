"""How Human3.6M names its subjects, takes, cameras and joints."""

import re

import numpy as np

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

LAYOUT = "h36m17"
JOINT_COUNT = 17
RECORDED_JOINT_COUNT = 32  # in the official files, of which the literature keeps KEPT_OF_32
FPS = 50.0
WIDTH_PX = 1000
FOCAL_PX = 1147.0  # all four lenses are within 3 px of this
CAMERA_HEIGHT_M = 1.55  # and all four cameras within 10 cm of this
TRAIN_SUBJECTS = ("S1", "S5", "S6", "S7", "S8")
TEST_SUBJECTS = ("S9", "S11")
CAMERA_SIZES = {"54138969": (1000, 1002), "55011271": (1000, 1000), "58860488": (1000, 1000), "60457274": (1000, 1002)}
CAMERAS = tuple(CAMERA_SIZES)
KEPT_OF_32 = [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]
MM_PER_M = 1000  # most of its files are in millimetres
_LIKE_FOCAL_WITHIN = 0.1  # as a fraction; a solved focal length is not exact

# In the order of their ids, which start at 2, each with the other names that it goes by.
_ACTIONS = (
    *("Directions Direction", "Discussion Discuss", "Eating", "Greeting Greet", "Phoning Phone", "Posing Pose"),
    *("Purchases Purchase", "Sitting", "SittingDown", "Smoking Smoke", "Photo TakingPhoto", "Waiting Wait"),
    *("Walking Walk", "WalkDog WalkingDog", "WalkTogether WalkingTogether WalkTwo"),
)
ACTION_BY_ID = {number: names.split()[0] for number, names in enumerate(_ACTIONS, 2)}
_USUAL_NAME = {name.lower(): names.split()[0] for names in _ACTIONS for name in names.split()}


def take_name(spelling: str) -> str:
    """The usual spelling of a take, such as "Photo 1" for "TakingPhoto_1". Other data's names stay as they are."""
    action, *number = re.split(r"[ _]", spelling.strip(), maxsplit=1)
    return " ".join([_USUAL_NAME[action.lower()], *number]) if action.lower() in _USUAL_NAME else spelling.strip()


def numbered_take(action: int, subaction: int) -> str:
    """A name for a take that is known by its ids. The subaction is not the number in the take's file name."""
    return f"{ACTION_BY_ID.get(action, f'Action{action}')} subaction {subaction}"


def subject_name(spelling: object) -> str:
    """S9 for "s9", "S09" or 9. Other data's names stay as they are."""
    text = str(spelling).strip()
    number = re.fullmatch(r"[sS]?_?(\d{1,4})", text)
    return f"S{int(number[1])}" if number else text


def is_its_camera(size: tuple[int, int], focal_px: float) -> bool:
    """Whether a camera has the picture and the lens of Human3.6M's."""
    return size in CAMERA_SIZES.values() and abs(focal_px / FOCAL_PX - 1) < _LIKE_FOCAL_WITHIN


def camera_name(index: int) -> str:
    return CAMERAS[index] if index < len(CAMERAS) else f"camera {index + 1}"


def kept_joints(joints: object, widths: tuple[int, ...], what: str) -> Array:
    """Float32 (frames, 17, width) from 17 joints or from all 32."""
    array = np.asarray(joints)
    if array.ndim != 3 or array.shape[2] not in widths or array.dtype.kind not in "fiu":
        raise InputError(f"{what} must be numbers shaped frames × joints × {widths[0]}, not {array.shape}")
    if array.shape[1] not in (JOINT_COUNT, RECORDED_JOINT_COUNT):
        raise InputError(f"{what} has {array.shape[1]} joints, but Human3.6M's layouts have 17 or 32")
    if array.shape[1] == RECORDED_JOINT_COUNT:
        array = array[:, KEPT_OF_32]
    return array.astype(np.float32, copy=False)
