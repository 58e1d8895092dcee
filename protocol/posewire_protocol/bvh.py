"""Reading any BVH file, and writing ours: centimetres, ZXY, with position channels on the root alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from posewire_protocol import skeleton
from posewire_protocol.arrays import Array, apply
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import matrix_from_euler, zxy_from_matrix
from posewire_protocol.skeleton import BODY, JointTree

MAX_JOINTS = 1024
_CM_PER_M = 100
_LARGEST = 1e15  # of any number in a file, so that its square stays finite
_MOST_CHANNELS = 6
# Memory goes with joints times frames, so a file must spend some of its own bytes on most of its joints.
_MOST_JOINTS_PER_CHANNEL = 2
_SPARE_JOINTS = 32
_CHANNELS = {axis + kind for axis in "xyz" for kind in ("position", "rotation")}


@dataclass(frozen=True)
class Bvh:
    """A file's content, in its own length unit. End sites are left out."""

    names: list[str]
    parents: list[int]
    offsets: Array  # (joints, 3)
    translations: Array  # (frames, joints, 3): the offset, with position channels in place of its components
    rotations: Array  # (frames, joints, 3, 3), relative to the parent
    frame_time: float

    def world(self) -> tuple[Array, Array]:
        """World rotations (frames, joints, 3, 3) and positions (frames, joints, 3)."""
        rotations = skeleton.world_from_local(self.rotations, self.parents)
        has_parent = np.array(self.parents)[:, None] >= 0
        bones = np.where(has_parent, apply(rotations[:, self.parents], self.translations), self.translations)
        return rotations, skeleton.ancestry(self.parents) @ bones


def read(path: Path) -> Bvh:
    """Read a BVH file with any rotation orders and channel counts."""
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except (InputError, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None


def parse(text: str) -> Bvh:
    """Parse the text of a BVH file."""
    words = iter(text.replace(":", ": ").split())
    names, parents, offsets, channels = _parse_hierarchy(words)
    frames = _number_after("frames:", words)
    frame_time = _number_after("time:", words)
    if frames < 1 or frames % 1 or frame_time <= 0:
        raise InputError(f"Frames ({frames:g}) must be a whole number above 0, and Frame Time ({frame_time:g}) above 0")
    width = sum(map(len, channels))
    values = _numbers(list(words), "the motion")
    if not width or len(values) != frames * width:
        raise InputError(f"{frames:g} frames of {width} channels are declared, but {len(values)} numbers follow")
    if len(names) > _MOST_JOINTS_PER_CHANNEL * width + _SPARE_JOINTS and frames > 1:
        raise InputError(f"the hierarchy has {len(names)} joints, but only {width} channels to move them")

    columns = iter(values.reshape(-1, width).T)
    translations = np.tile(offsets, (int(frames), 1, 1))
    rotations = np.tile(np.eye(3), (int(frames), len(names), 1, 1))
    for joint, joint_channels in enumerate(channels):
        for channel in joint_channels:
            if channel.endswith("position"):
                translations[:, joint, "xyz".index(channel[0])] = next(columns)
            else:
                rotations[:, joint] @= matrix_from_euler(channel[0].upper(), np.radians(next(columns))[:, None])
    return Bvh(names, parents, offsets, translations, rotations, frame_time)


def _parse_hierarchy(words: Iterator[str]) -> tuple[list[str], list[int], Array, list[list[str]]]:
    names: list[str] = []
    parents: list[int] = []
    offsets: list[Array] = []
    channels: list[list[str]] = []
    inside: list[int | None] = []  # the open braces: a joint's index, or None for an end site
    for word in words:
        keyword = word.lower()
        joint = inside[-1] if inside else None
        if keyword == "root" or (keyword == "joint" and joint is not None):
            if len(names) == MAX_JOINTS:
                raise InputError(f"the hierarchy has more than {MAX_JOINTS} joints")
            inside.append(len(names))
            name_words = takewhile(lambda part: part != "{", words)  # which takes the brace too
            names.append(" ".join(name_words).replace(": ", ":"))
            parents.append(-1 if joint is None else joint)
            offsets.append(np.zeros(3))
            channels.append([])
        elif keyword == "{":
            inside.append(None)
        elif keyword == "}" and inside:
            inside.pop()
        elif keyword == "offset" and joint is not None:
            offsets[joint] = _numbers([next(words, "") for _ in range(3)], f"the OFFSET of {names[joint]}")
        elif keyword == "channels" and joint is not None:
            count = int(_numbers([next(words, "")], f"the CHANNELS of {names[joint]}")[0])
            channels[joint] = [next(words, "").lower() for _ in range(min(count, _MOST_CHANNELS))]
            if count > _MOST_CHANNELS or not _CHANNELS.issuperset(channels[joint]):
                raise InputError(f"{names[joint]} must have up to six channels, each like Xposition or Zrotation")
        elif keyword == "motion" and names:
            if inside:
                raise InputError("a brace in the hierarchy is never closed")
            return names, parents, np.array(offsets), channels
    raise InputError("not a BVH file: it needs a ROOT joint and then a MOTION section")


def _number_after(label: str, words: Iterator[str]) -> float:
    if label not in (word.lower() for word in words):
        raise InputError('the MOTION section needs a "Frames:" line and then a "Frame Time:" line')
    return float(_numbers([next(words, "")], f'"{label.title()}"')[0])


def _numbers(words: list[str], where: str) -> Array:
    try:
        values = np.array(words, float)
    except ValueError as error:
        raise InputError(f"in {where}, {error}") from None
    if not (np.abs(values) <= _LARGEST).all():
        raise InputError(f"{where} holds a value that is not finite, or is beyond {_LARGEST:g}")
    return values


def hierarchy_text(offsets: Array, tree: JointTree = BODY) -> str:
    """The HIERARCHY section of a skeleton, given its offsets (joints, 3) in metres."""

    def offset_line(offset_m: Array) -> str:
        return "\tOFFSET {:.3f} {:.3f} {:.3f}".format(*(_CM_PER_M * offset_m + 0.0))  # adding zero turns -0.0 into 0.0

    def block(joint: int) -> list[str]:
        name = tree.names[joint]
        is_root = tree.parents[joint] < 0
        channels = "6 Xposition Yposition Zposition" if is_root else "3"
        if children := _children(tree, joint):
            inner = [line for child in children for line in block(child)]
        else:
            inner = ["End Site", "{", offset_line(np.array(tree.end_sites[name])), "}"]
        return [
            f"{'ROOT' if is_root else 'JOINT'} {name}",
            "{",
            offset_line(offsets[joint]),
            f"\tCHANNELS {channels} Zrotation Xrotation Yrotation",
            *("\t" + line for line in inner),
            "}",
        ]

    return "\n".join(["HIERARCHY", *block(0), ""])


def to_text(offsets: Array, root: Array, rotations: Array, frame_time: float, tree: JointTree = BODY) -> str:
    """A whole file, from offsets (joints, 3) and root positions (frames, 3) in metres and local rotation matrices."""
    row = " ".join(["%.3f"] * (3 + 3 * len(tree.names)))
    lines = [f"MOTION\nFrames: {len(root)}\nFrame Time: {frame_time:.9f}"]
    angles: Array | None = None
    for position, frame in zip(root, rotations[:, _depth_first(tree, 0)], strict=True):
        angles = zxy_from_matrix(frame, near=angles)
        lines.append(row % (*(_CM_PER_M * position).tolist(), *np.degrees(angles).ravel().tolist()))
    return hierarchy_text(offsets, tree) + "\n".join(lines) + "\n"


def _children(tree: JointTree, joint: int) -> list[int]:
    return [child for child, parent in enumerate(tree.parents) if parent == joint]


def _depth_first(tree: JointTree, joint: int) -> list[int]:
    """The joint and all below it, in the order in which a BVH file lists them."""
    return [joint, *(below for child in _children(tree, joint) for below in _depth_first(tree, child))]
