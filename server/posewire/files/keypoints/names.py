"""What people call fields, columns and points. Letter case and separators never matter."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

from posewire_protocol.layouts import LAYOUTS

T = TypeVar("T")
Point = str | int  # a name in the layouts, or a point's number

# The units that a time field's name may end in, in seconds.
TIME_UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanoseconds"), 1e-9),
}

# The normalised names of each kind of field, in order of preference.
FRAME = (
    *("frame", "frameid", "frameindex", "frameidx", "framenumber", "framenum", "frameno", "framenr", "framecount"),
    *("imageid", "imgid", "image", "imagename", "filename", "file", "coords"),
)
TIME = tuple(name + unit for name in ("timestamp", "time", "t", "frametime", "elapsed") for unit in ("", *TIME_UNITS_S))
CONFIDENCE = (
    *("visibility", "vis", "visible", "v", "confidence", "conf", "c", "score", "likelihood", "prob", "probability"),
    "presence",
)
POINT = tuple(
    name + end
    for name in ("landmark", "keypoint", "joint", "point", "bodypart", "part", "lm", "kp", "")
    for end in ("id", "index", "idx", "number", "name", "")
    if name + end
)
PERSON = tuple(name + end for name in ("person", "pose", "track", "instance") for end in ("id", "index", "idx", ""))

# Words in a point's label that do not tell which point it is.
_FILLERS = {
    *("pose", "landmark", "landmarks", "poselandmark", "lm", "kp", "kpt", "keypoint", "keypoints", "point", "pt"),
    *("joint", "body", "mp", "p", "j", "px", "pixel", "pixels", "norm", "normalized", "normalised", "coord"),
}
# Words which show that a numbered series is not the body's points in the picture.
_OTHER_SERIES = {"hand", "hands", "lh", "rh", "left", "right", "face", "mesh", "iris", "world"}
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_SYNONYMS = {
    "footindex": "bigtoe",
    "toe": "bigtoe",
    "foot": "ankle",
    "head": "headtop",
    "tophead": "headtop",
    "root": "pelvis",
    "midhip": "pelvis",
    "hip": "pelvis",
    "thorax": "neck",
    "neckbase": "nose",
    "forefinger1": "index",
    "pinkyfinger1": "pinky",
}
_POINTS = {name.replace("_", ""): name for names in LAYOUTS.values() for name in names}
_LONGEST_NAME = 100  # characters that are looked at


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """Split "leftEye_2" into left, eye and 2."""
    text = unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).replace("\N{GREEK SMALL LETTER MU}", "u")
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", text))


def normalised(fields: Mapping[str, T]) -> dict[str, T]:
    """The same, with keys in lower case and without separators."""
    return {"".join(words(str(key))): value for key, value in fields.items()}


def first_of(fields: Mapping[str, T], names: tuple[str, ...]) -> T | None:
    """The value of the first of `names` that the normalised `fields` have."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def time_unit_s(name: str) -> float | None:
    """The unit in a name like "time_s" or "Time (ms)". "ts" and "timestamps" name none."""
    parts = words(name)
    return TIME_UNITS_S.get(parts[-1]) if len(parts) > 1 else None


def telling_words(label: str) -> list[str]:
    return [word for word in words(label) if word not in _FILLERS]


def is_face_point(point: Point | None) -> bool:
    """COCO-WholeBody's points of a face, whose names those of a face mesh share."""
    return isinstance(point, str) and point.startswith("face_")


@lru_cache(maxsize=4096)
def point_meant(label: str) -> Point | None:
    """What a label means by itself. None for one that is not known, such as a point of a face mesh."""
    parts = telling_words(label)
    if len(parts) == 1 and parts[0].isdecimal():
        return int(parts[0])
    if parts and parts[0].isdecimal():  # as in "11_left_shoulder"
        parts = parts[1:]
    side = "".join(_SIDES[word] for word in parts if word in _SIDES)
    part = "".join(word for word in parts if word not in _SIDES)
    return _POINTS.get(side + part) or _POINTS.get(side + _SYNONYMS.get(part, part))


@lru_cache(maxsize=16)
def points_meant(labels: tuple[str, ...]) -> tuple[Point | None, ...]:
    """What each of one person's labels means.

    Labels like L0, L1, L2 or marker_0, marker_1 are numbered points whatever their prefix, if they are the only
    such series and outnumber the labels that are known by themselves.
    """
    meant = tuple(map(point_meant, labels))
    series: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)  # for each prefix, each label's index and number
    for index, label in enumerate(labels):
        *prefix, last = telling_words(label) or [""]
        if meant[index] is None and last.isdecimal() and _OTHER_SERIES.isdisjoint(prefix):
            series[tuple(prefix)][index] = int(last)
    known_count = sum(point is not None and not is_face_point(point) for point in meant)
    if len(series) != 1 or len(numbers := series.popitem()[1]) <= known_count:
        return meant
    return tuple(numbers.get(index) for index in range(len(labels)))
