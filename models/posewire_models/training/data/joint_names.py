"""Find a body's limbs among a BVH file's joints, under the names that common rigs give them."""

import re

from posewire_protocol.errors import InputError

# For the start, middle and end of an arm and of a leg: its names, the least ambiguous first. "Shoulder" is also a
# collar bone, "hand" and "foot" lie beyond SMPL's wrist and ankle, and "leg" is a shin unless something else is.
_LIMB_NAMES = (
    ("upperarm uparm shldr humerus arm shoulder", "lowerarm forearm lowarm elbow radius", "wrist hand"),
    ("upperleg upleg thigh femur hip leg", "lowerleg lowleg knee shin calf tibia leg", "ankle foot"),
)
_ENDINGS = ("", "bend", "jnt", "joint")
_LONGEST_NAME = 100  # characters read, from its end
_JOINED_PREFIX = re.compile(r"(?<=[a-z0-9])(?=Left|Right|Head)")  # where "mixamorigLeftArm" parts


def find_limbs(names: list[str], parents: list[int]) -> list[list[int]]:
    """Indices (4, 3) for the left and right arm and the left and right leg, each from the trunk outwards."""
    spellings = _spellings(names)
    found = []
    missing = []
    for limb in _LIMB_NAMES:
        for side in ("left", "right"):
            joints = []
            for choices in map(str.split, limb):
                if (joint := _find(spellings, side, choices)) is None:
                    missing.append(f"{side} {choices[0]}")
                else:
                    joints.append(joint)
            found.append(joints)
    if missing:
        raise InputError(
            f"no joint is named like a {', '.join(missing)}; use names such as LeftUpperArm, LeftForeArm and LeftHand"
        )
    for start, middle, end in found:
        if start not in ancestors(middle, parents) or middle not in ancestors(end, parents):
            raise InputError(f"{names[start]}, {names[middle]} and {names[end]} do not form a limb in the hierarchy")
    return found


def find_head(names: list[str]) -> int | None:
    return _spellings(names).get("head")


def ancestors(joint: int, parents: list[int]) -> list[int]:
    """From its parent to the root."""
    line = []
    while (joint := parents[joint]) >= 0:
        line.append(joint)
    return line


def _spellings(names: list[str]) -> dict[str, int]:
    """Each name in lower case, and again without each prefix such as "mixamorig:" or "Bip01 ". Whole names win."""
    words = [re.findall(r"[a-z0-9]+", _JOINED_PREFIX.sub(" ", name[-_LONGEST_NAME:]).lower()) for name in names]
    spellings: dict[str, int] = {}
    for dropped in range(max(map(len, words))):
        for joint, name_words in enumerate(words):
            spellings.setdefault("".join(name_words[dropped:]), joint)
    return spellings


def _find(spellings: dict[str, int], side: str, parts: list[str]) -> int | None:
    forms = (
        form + ending
        for part in parts
        for mark in (side, side[0])
        for form in (mark + part, part + mark)
        for ending in _ENDINGS
    )
    return next((spellings[form] for form in forms if form in spellings), None)
