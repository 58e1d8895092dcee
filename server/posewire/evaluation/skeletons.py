"""Which of a layout's points are scored, where its root is, and which of them are joined by bones."""

from posewire_models.inputs import POINTS, sided
from posewire_protocol.arrays import Array
from posewire_protocol.layouts import LAYOUTS

_PLACED = (*POINTS, "pelvis", "spine", "mid_shoulder")  # those that `placing.on_body` gives
# Layouts differ in where they put the hips and the head, but agree on these.
_ALIKE = [POINTS[index] for index in sided("shoulder", "elbow", "wrist", "knee", "ankle")]

# Bones: the limbs, and the trunk as a spine where the layout has one, or else as a box.
_LIMBS = [
    (f"{side}_{parent}", f"{side}_{child}")
    for side in ("left", "right")
    for parent, child in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))
]
_SPINE = [("pelvis", "spine"), ("spine", "neck"), ("neck", "nose"), ("nose", "head_top")]
_SPINE += [
    (centre, f"{side}_{part}")
    for side in ("left", "right")
    for centre, part in (("pelvis", "hip"), ("neck", "shoulder"))
]
_BOX = [(f"left_{part}", f"right_{part}") for part in ("hip", "shoulder")]
_BOX += [(f"{side}_hip", f"{side}_shoulder") for side in ("left", "right")]


def scored(layout: str) -> list[str]:
    """The layout's points that have a place on our body, which leaves out the details of faces and fingers."""
    return [name for name in LAYOUTS[layout] if name in _PLACED]


def rows_of(names: list[str], layout: str) -> list[int]:
    return [LAYOUTS[layout].index(name) for name in names]


def bones(layout: str) -> list[tuple[int, int]]:
    """Pairs of indices in `scored(layout)`."""
    names = scored(layout)
    return [(names.index(a), names.index(b)) for a, b in _LIMBS + (_SPINE if "spine" in names else _BOX)]


def limb_bones(layout: str) -> list[tuple[int, int]]:
    """Those of `bones` that are in the arms and legs."""
    return bones(layout)[: len(_LIMBS)]


def from_root(joints: Array, layout: str) -> Array:
    """Scored joints (frames, joints, 3) relative to the pelvis, or else to the middle of the hips."""
    names = scored(layout)
    roots = [names.index(name) for name in (["pelvis"] if "pelvis" in names else ["left_hip", "right_hip"])]
    return joints - joints[:, roots].mean(1, keepdims=True)


def shared(layout: str, other: str) -> list[str]:
    """The points that mean the same in both."""
    return scored(layout) if layout == other else [name for name in scored(layout) if name in _ALIKE]
