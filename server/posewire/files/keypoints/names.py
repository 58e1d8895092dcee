"""What people call fields, columns and points. Letter case and separators never matter."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

from posewire_protocol.layouts import LAYOUTS

T = TypeVar("T")

# Each in order of preference.
FRAME = (
    *("frame", "frameid", "frameindex", "frameidx", "framenumber", "framenum", "frameno", "framenr", "framecount"),
    *("imageid", "imgid", "image", "imagename", "filename", "file", "coords"),
)
TIME = tuple(
    name + unit
    for name in ("timestamp", "time", "t", "frametime", "elapsed")
    for unit in ("", "s", "sec", "secs", "seconds", "ms", "msec", "millis", "us", "ns")
)
CONFIDENCE = ("visibility", "vis", "visible", "v", "confidence", "conf", "c", "score", "likelihood", "prob", "presence")
POINT = tuple(
    name + end
    for name in ("landmark", "keypoint", "joint", "point", "bodypart", "part", "lm", "kp", "")
    for end in ("id", "index", "idx", "number", "name", "")
    if name + end
)
PERSON = tuple(name + end for name in ("person", "pose", "track", "instance") for end in ("id", "index", "idx", ""))
FACTS = {
    "width": ("width", "imagewidth", "framewidth", "videowidth", "imgwidth", "canvaswidth"),
    "height": ("height", "imageheight", "frameheight", "videoheight", "imgheight", "canvasheight"),
    "fps": ("fps", "framerate", "videofps"),
    "focal_px": ("focalpx",),
}

_FILLERS = {"pose", "landmark", "landmarks", "poselandmark", "lm", "kp", "kpt", "keypoint", "keypoints", "point", "pt"}
_FILLERS |= {"joint", "body", "mp", "p", "j", "px", "pixel", "pixels", "norm", "normalized", "normalised", "coord"}
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_SYNONYMS = {"footindex": "bigtoe", "toe": "bigtoe", "foot": "ankle", "head": "headtop", "tophead": "headtop"}
_SYNONYMS |= {"root": "pelvis", "midhip": "pelvis", "hip": "pelvis", "thorax": "neck", "neckbase": "nose"}
_SYNONYMS |= {"forefinger1": "index", "pinkyfinger1": "pinky"}
_POINTS = {name.replace("_", ""): name for names in LAYOUTS.values() for name in names}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """Split "leftEye_2" into left, eye and 2."""
    text = unicodedata.normalize("NFKC", name[:100])
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", text))


def plain(fields: Mapping[str, T]) -> dict[str, T]:
    """The same, with keys in lower case and without separators."""
    return {"".join(words(str(key))): value for key, value in fields.items()}


def first(fields: Mapping[str, T], names: tuple[str, ...]) -> T | None:
    """The value of the first of `names` that the plain `fields` have."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def facts_in(fields: Mapping[str, T]) -> dict[str, T]:
    """What plain `fields` say about the picture."""
    facts = {fact: value for fact, names in FACTS.items() if (value := first(fields, names)) is not None}
    return {fact: value for fact, value in facts.items() if fact != "height" or "width" in facts}  # or a person's


def telling_words(label: str) -> list[str]:
    return [word for word in words(label) if word not in _FILLERS]


@lru_cache(maxsize=4096)
def point_meant(label: str) -> str | int | None:
    """A name in the layouts, a point's number, or None for anything else, such as a point of a face mesh."""
    parts = telling_words(label)
    if len(parts) == 1 and parts[0].isdecimal():
        return int(parts[0])
    if parts and parts[0].isdecimal():  # as in "11_left_shoulder"
        parts = parts[1:]
    side = "".join(_SIDES[word] for word in parts if word in _SIDES)
    part = "".join(word for word in parts if word not in _SIDES)
    return _POINTS.get(side + part) or _POINTS.get(side + _SYNONYMS.get(part, part))
